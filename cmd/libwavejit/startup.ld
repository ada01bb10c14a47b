/* Keeps Go's constructor for startup.c to call. */
SECTIONS {
	.go_constructors : {
		HIDDEN(wavejit_go_constructors = .);
		KEEP(*/go.o(.init_array))
		HIDDEN(wavejit_go_constructors_end = .);
	}
} INSERT BEFORE .init_array;
