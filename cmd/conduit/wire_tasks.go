package main

import "conduit/scheduler"

const (
	tasksChanged = "/tasks/changed"
	zoneChanged  = "/timezone/changed"
)

func (d *daemon) wireTasks() error {
	d.tasks = scheduler.Wire(d.router, d.deps, newTaskStore(d.machine, d.settings))
	d.local.Handle("POST "+tasksChanged, onNudge(func() error {
		d.tasks.Wake()
		return d.deps.DB.Update(d.policy.Reconsider) // a task's rules may have changed
	}))
	d.local.Handle("POST "+zoneChanged, onNudge(d.reloadZone))
	return nil
}

// reloadZone takes up a zone that `conduit config` has set. The scheduler follows at its next tick.
func (d *daemon) reloadZone() error {
	settings, err := d.machine.LoadSettings()
	if err == nil {
		d.settings.Timezone.Set(settings.Timezone.Location())
	}
	return err
}
