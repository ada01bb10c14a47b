// Package crosscheck has only tests. They write random programs in LLVM IR, compile each for the host
// and for a GPU, and hold both engines to the host's results. The compiler thus vouches for what the
// instructions mean, with the operands and modifiers that it really emits.
package crosscheck
