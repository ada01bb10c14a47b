package codegen

var Optimize = optimize
