package capture

// Redirect makes Finish write to another path.
func (r *Recorder) Redirect(path string) { r.path = path }

// Redirect makes Finish write to another path.
func (l *Logger) Redirect(path string) { l.path = path }
