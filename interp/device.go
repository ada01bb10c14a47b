package interp

// Device is the GPU around a workgroup, as its waves can sense and signal it.
type Device interface {
	// Time returns s_memtime's shader cycles and s_memrealtime's ticks. Where the device keeps no
	// time, it advances by a fixed step at each reading, so that a loop that waits for it ends.
	Time() (cycles, ticks uint64, kept bool)

	// Location says where a wave runs, for the hardware id registers.
	Location(w *Wave) Location

	// Message receives the field of an s_sendmsg. Its payload is in M0.
	Message(w *Wave, message uint32)

	// GlobalSync returns what the ds_gws instructions of all the device's groups share.
	GlobalSync() *GlobalSync
}

// Location is the place of a wave in a GPU. Each index counts within the one before.
type Location struct{ Die, Engine, ComputeUnit, SIMD, Slot uint32 }

func (w *Wave) location() Location {
	if d := w.Group.Device; d != nil {
		return d.Location(w)
	}
	return Location{SIMD: uint32(w.Index % 4), Slot: uint32(w.Index / 4)}
}

func (g *Group) time() (cycles, ticks uint64) {
	if g.Device != nil {
		if cycles, ticks, kept := g.Device.Time(); kept {
			return cycles, ticks
		}
	}
	const step = 64
	g.ticks += step
	return g.ticks, g.ticks
}

func (w *Wave) clock() uint64 {
	cycles, _ := w.Group.time()
	return cycles
}

func (w *Wave) realTime() uint64 {
	_, ticks := w.Group.time()
	return ticks
}
