package main

type taskCommands struct{}

func (d *daemon) wireTasks() error { return nil }
