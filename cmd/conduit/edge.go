package main

type edgeCommands struct{}

func (d *daemon) wireEdge() error { return nil }
