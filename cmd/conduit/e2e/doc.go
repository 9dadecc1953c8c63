// Package e2e holds the black-box tests. They run the conduit program and the pinned Claude
// Code in a scratch home, against a fake Telegram and a scripted model: see newWorld.
package e2e
