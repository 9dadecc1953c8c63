package main

func (d *daemon) wireFiles() error { return nil }
