//go:build linux

package hsa

// This file is AMD's loader extension, through which tools find loaded code.

// The values of hsa_ven_amd_loader_code_object_storage_type_t.
const (
	storedInFile   = uint32(1)
	storedInMemory = uint32(2)
)

func (r *Runtime) loadedObjects() (objects []*loadedObject) {
	for _, handle := range r.objects.all() {
		if o := r.objects.get(handle); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func (r *Runtime) objectAt(address uint64) *loadedObject {
	for _, o := range r.loadedObjects() {
		if address-o.module.Base < o.module.Object.ImageSize {
			return o
		}
	}
	return nil
}

func (r *Runtime) hostAddress(address uint64, out ptr[uint64]) status {
	if r.objectAt(address) == nil {
		return errInvalidArgument
	}
	return out.set(address)
}

func (r *Runtime) executableAt(address uint64, out ptr[uint64]) status {
	o := r.objectAt(address)
	if o == nil {
		return errInvalidArgument
	}
	return out.set(o.executable)
}

// segment has the layout of hsa_ven_amd_loader_segment_descriptor_t.
type segment struct {
	agent, executable           uint64
	storage                     uint32
	storageBase, storageSize, _ uint64
	base, size                  uint64
}

// segments describes each loaded code object as one segment.
func (r *Runtime) segments(list ptr[segment], count ptr[uint64]) status {
	objects := r.loadedObjects()
	switch {
	case count == 0 || (list == 0) != (*count.at() == 0):
		return errInvalidArgument
	case list == 0:
		return count.set(uint64(len(objects)))
	case *count.at() != uint64(len(objects)):
		return errIncompatible
	}
	for i, o := range objects {
		s := segment{agent: o.agent, executable: o.executable, base: o.module.Base, size: o.module.Object.ImageSize}
		if o.source.address != 0 {
			s.storage, s.storageBase, s.storageSize = storedInMemory, o.source.address, o.source.size
		}
		list.slice(*count.at())[i] = s
	}
	return success
}

func (r *Runtime) iterateExecutables(callback, data uint64) status {
	return r.each(callback, data, r.executables.all())
}

func (r *Runtime) iterateObjects(handle, callback, data uint64) status {
	objects, s := r.listOf(handle, func(e *executable) []uint64 { return e.objects })
	if s != success {
		return s
	}
	return r.each(callback, data, objects, handle)
}

func (r *Runtime) objectInfo(handle uint64, which uint32, out attribute) status {
	o := r.objects.get(handle)
	if o == nil {
		return errInvalidCodeObject
	}
	storage := storedInMemory
	if o.source.address == 0 {
		storage = storedInFile
	}
	return attributes{
		1:  o.executable,              // EXECUTABLE
		2:  uint32(2),                 // KIND: agent
		3:  o.agent,                   // AGENT
		4:  storage,                   // CODE_OBJECT_STORAGE_TYPE
		5:  o.source.address,          // CODE_OBJECT_STORAGE_MEMORY_BASE
		6:  o.source.size,             // CODE_OBJECT_STORAGE_MEMORY_SIZE
		7:  o.source.file,             // CODE_OBJECT_STORAGE_FILE
		8:  int64(o.module.Base),      // LOAD_DELTA
		9:  o.module.Base,             // LOAD_BASE
		10: o.module.Object.ImageSize, // LOAD_SIZE
		11: uint32(len(o.source.uri)), // URI_LENGTH
		12: []byte(o.source.uri),      // URI
	}.get(which, out)
}
