// SFCN's future term, (A S + S A + S S)[u, v], at pairs and without storing S.
//
// Items and scratch are as in walks.cu, with three arrays of n cells for each block. The block builds
// the source's row of M = A + S, and then each target adds M[u] . S[v] + S[u] . A[v]. Nothing is
// subtracted but the 1 of A, so a pair with no path scores exactly 0.
//
// Where the normaliser does not involve the overlap, each of the target's paths counts by itself,
// and a warp walks them unless there are more than `warp_paths_limit`. Otherwise (COUNTED, as for
// Jaccard) the block first adds up the target's overlaps.
//
// Provides: futures<false> futures<true>

template <bool COUNTED>
__global__ void futures(const int* indptr, const int* indices, long long n_nodes, long long n_hubs,
                        const int* sources, const int* targets, const long long* starts,
                        long long n_items, int* counter, double* scratch, double* out,
                        const double* weight, const double* normaliser, const double* path_counts,
                        double warp_paths_limit) {
    const Graph graph{indptr, indices};
    double* spread = scratch + blockIdx.x * n_nodes * 3;
    double* linked = spread + n_nodes;
    double* sums = linked + n_nodes;

    const auto similarity = [&](double overlap, int node, int y) {
        return y == node ? 0.0 : normalised(normaliser, overlap, graph.degree(node), graph.degree(y));
    };

    for (long long item = next_item(counter); item < n_items; item = next_item(counter)) {
        const long long first = starts[item], stop = starts[item + 1];
        const int source = sources[first];
        add_paths(graph, source, n_hubs, weight, sums);
        block_paths(graph, source, n_hubs, [&](int, int y) {
            const double overlap = take(sums + y);
            if (overlap != 0) spread[y] = similarity(overlap, source, y);
        });
        __syncthreads();
        graph.neighbours(source, threadIdx.x, BLOCK, [&](int y) {
            spread[y] += 1;
            linked[y] = 1;
        });
        __syncthreads();

        int target = source;
        double total = 0;
        const auto step = [&](int y) { total += spread[y] - linked[y]; };
        const auto path = [&](int z, int y) {
            const double overlap = COUNTED ? take(sums + y) : weight[z];
            const double value = spread[y];
            if (value != 0 && overlap != 0) total += value * similarity(overlap, target, y);
        };
        for (long long pair = first; pair < stop; ++pair) {
            target = targets[pair];
            total = 0;
            if (COUNTED || path_counts[target] > warp_paths_limit) {
                if (COUNTED) add_paths(graph, target, n_hubs, weight, sums);
                graph.neighbours(target, threadIdx.x, BLOCK, step);
                block_paths(graph, target, n_hubs, path);
                total = block_sum(total);
                if (threadIdx.x == 0) out[pair] = total;
            } else if (pair % WARPS == warp_id()) {
                graph.neighbours(target, lane_id(), WARP, step);
                warp_paths(graph, target, path);
                total = warp_sum(total);
                if (lane_id() == 0) out[pair] = total;
            }
        }
        __syncthreads();
        block_paths(graph, source, n_hubs, [&](int, int y) { spread[y] = 0; });
        __syncthreads();
        graph.neighbours(source, threadIdx.x, BLOCK, [&](int y) { spread[y] = linked[y] = 0; });
    }
}
