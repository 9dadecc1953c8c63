package main

type placeCommands struct{}

func (d *daemon) wirePlaces() error { return nil }
