package device

import "fmt"

// Charge counts memory that is no buffer's against the host, and against d unless that is nil, until Refund.
func (s *System) Charge(d *Device, size uint64) error {
	if d != nil && !d.reserve(size) {
		return d.isFull(size)
	}
	err := s.Space.Charge(size)
	if err != nil && d != nil {
		d.used.Add(-size)
	}
	return err
}

// Refund undoes Charge.
func (s *System) Refund(d *Device, size uint64) {
	if s.Space.Refund(size); d != nil {
		d.used.Add(-size)
	}
}

func (d *Device) isFull(wanted uint64) error {
	gpu := d.System.GPU
	return fmt.Errorf("%w: %d bytes wanted, and %s has %d free", ErrOutOfMemory, wanted, gpu.Name, gpu.Memory-d.used.Load())
}
