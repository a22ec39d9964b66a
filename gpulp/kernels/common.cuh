// What all kernels share. This text is put in front of each .cu file, because CuPy's cache does not
// notice changes in included files.
//
// Every launch has BLOCK threads in a block. Scalars are long long or double, as CuPy passes them.

constexpr int WARP = 32;
constexpr int BLOCK = 256;
constexpr int WARPS = BLOCK / WARP;

// Shared memory: one cell for each warp, then whatever the launch asked for.
extern __shared__ double shared_cells[];

// Whether a value is in the sorted range [low, high) of an array.
template <class T>
__device__ bool contains(const T* values, int low, int high, T value) {
    while (low < high) {
        const int middle = low + (high - low) / 2;
        const T found = values[middle];
        if (found == value) return true;
        if (found < value) low = middle + 1;
        else high = middle;
    }
    return false;
}

// CSR arrays with sorted rows. Nodes are numbered by falling degree.
struct Graph {
    const int* indptr;
    const int* indices;

    __device__ int degree(int node) const { return indptr[node + 1] - indptr[node]; }

    __device__ bool linked(int node, int other) const {
        return contains(indices, indptr[node], indptr[node + 1], other);
    }

    // Share a row among `threads` threads, of which this is number `thread`.
    template <class Visit>
    __device__ void neighbours(int node, int thread, int threads, Visit visit) const {
        const int stop = indptr[node + 1];
        for (int entry = indptr[node] + thread; entry < stop; entry += threads) visit(indices[entry]);
    }
};

__device__ inline int lane_id() { return threadIdx.x % WARP; }
__device__ inline int warp_id() { return threadIdx.x / WARP; }
__device__ inline long long thread_id() { return (long long)blockIdx.x * BLOCK + threadIdx.x; }

// The sum over a warp, in lane 0. The whole warp must call this.
__device__ inline double warp_sum(double value) {
    for (int offset = WARP / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffffu, value, offset);
    return value;
}

// The sum over a block, in every thread. The whole block must call this; it is also a barrier.
__device__ inline double block_sum(double value) {
    value = warp_sum(value);
    if (lane_id() == 0) shared_cells[warp_id()] = value;
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp < WARPS; ++warp) total += shared_cells[warp];
    __syncthreads();
    return total;
}

// Hands out 0, 1, 2, ... to the blocks as they become free. It is also a barrier.
__device__ inline long long next_item(int* counter) {
    return (long long)block_sum(threadIdx.x == 0 ? atomicAdd(counter, 1) : 0);
}

// Call visit(z, y) for each path node - z - y, shared among a warp.
template <class Visit>
__device__ void warp_paths(Graph graph, int node, Visit visit) {
    graph.neighbours(node, 0, 1, [&](int z) {
        graph.neighbours(z, lane_id(), WARP, [&](int y) { visit(z, y); });
    });
}

// The same among a block. The rows of the first `n_hubs` nodes are split over all its threads, and
// any other row goes to one warp.
template <class Visit>
__device__ void block_paths(Graph graph, int node, long long n_hubs, Visit visit) {
    int entry = graph.indptr[node];
    const int stop = graph.indptr[node + 1];
    for (; entry < stop && graph.indices[entry] < n_hubs; ++entry) {
        const int z = graph.indices[entry];
        graph.neighbours(z, threadIdx.x, BLOCK, [&](int y) { visit(z, y); });
    }
    for (entry += warp_id(); entry < stop; entry += WARPS) {
        const int z = graph.indices[entry];
        graph.neighbours(z, lane_id(), WARP, [&](int y) { visit(z, y); });
    }
}

// Add the node's row of A W A to `sums`. The whole block must call this; it is also a barrier.
__device__ inline void add_paths(Graph graph, int node, long long n_hubs, const double* weight,
                                 double* sums) {
    block_paths(graph, node, n_hubs, [&](int z, int y) { atomicAdd(sums + y, weight[z]); });
    __syncthreads();
}

// Read a cell and leave 0, so that of all the paths to a node exactly one gets its sum.
__device__ inline double take(double* cell) {
    return __longlong_as_double(atomicExch(reinterpret_cast<unsigned long long*>(cell), 0ull));
}

// An overlap divided as gpulp.Normaliser defines, between ends whose degrees are above 0.
__device__ inline double normalised(const double* by, double overlap, double first, double second) {
    double divisor = by[0] + by[1] * fmin(first, second) + by[2] * fmax(first, second);
    divisor += by[3] * (first * second) - by[5] * overlap;
    if (by[4] != 0) divisor += by[4] * sqrt(first * second);
    return overlap / divisor;
}
