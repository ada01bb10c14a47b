// Offloads with OpenMP: a reduction over teams, a global, a partial update, a task, and printing.

#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { side = 96 };

#pragma omp begin declare target
int offset = 3;
#pragma omp end declare target

static double grid[side][side];

int main(void) {
	int on_host = 1, wrong = 0;
	double sum = 0;
	offset = 5;
#pragma omp target update to(offset)
#pragma omp target data map(alloc : grid)
	{
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum)
		for (int i = 0; i < side; i++) {
			for (int j = 0; j < side; j++) sum += grid[i][j] = sqrt((double)i * i) * side + j + offset;
		}
#pragma omp target update from(grid[2 : 5])
	}
	for (int i = 0; i < side; i++) {
		for (int j = 0; j < side; j++) wrong += grid[i][j] != (i >= 2 && i < 7 ? i * side + j + 5 : 0);
	}
#pragma omp target map(from : on_host) nowait
	{
		on_host = omp_is_initial_device();
#ifndef __clang__ // whose printf needs a C library for the GPU
		printf("the GPU says %d\n", offset);
#endif
	}
#pragma omp taskwait
	printf("on the host %d, %d wrong, sum %.0f\n", on_host, wrong, sum);
}
