package main

type chatCommands struct{}

func (d *daemon) wireChat() error { return nil }
