package main

type memoryCommands struct{}

func (d *daemon) wireMemory() error { return nil }
