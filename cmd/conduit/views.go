package main

func (d *daemon) wireViews() error { return nil }
