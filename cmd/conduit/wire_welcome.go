package main

import "conduit/conduit/features/welcome"

// wireWelcome comes after the scheduler, whose question and tasks it offers.
func (d *daemon) wireWelcome() error {
	d.welcome = welcome.Wire(d.router, d.deps, welcome.Options{ZoneQuestion: d.tasks.ZoneQuestion, FindTask: d.tasks.Find, AddDailyTask: d.tasks.AddDailyTask})
	if d.telegram != nil {
		d.telegram.OnPaired(d.welcome.Send)
	}
	return nil
}
