/* Rank 0 works while rank 1 waits for it, which shows as MPI busy wait. */
#include <mpi.h>

static volatile unsigned state;

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (unsigned round = 0; rank == 0 && round < 50000000; round++) {
        state = state * 31 + round;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
