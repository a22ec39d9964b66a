// two * (A W A)[u, v] + three * (A W A W A)[u, v] at pairs.
//
// An item is a run of pairs with one source, from starts[item] to starts[item + 1]. A block spreads
// the source's two-step paths into its own n cells of `scratch`, which start and end at zero. Then
// each target needs only a sum over its neighbours, which a warp takes.
//
// Provides: walks

__global__ void walks(const int* indptr, const int* indices, long long n_nodes, long long n_hubs,
                      const int* sources, const int* targets, const long long* starts,
                      long long n_items, int* counter, double* scratch, double* out,
                      const double* weight, double two, double three) {
    const Graph graph{indptr, indices};
    double* reached = scratch + blockIdx.x * n_nodes;
    for (long long item = next_item(counter); item < n_items; item = next_item(counter)) {
        const int source = sources[starts[item]];
        add_paths(graph, source, n_hubs, weight, reached);
        for (long long pair = starts[item] + warp_id(); pair < starts[item + 1]; pair += WARPS) {
            const int target = targets[pair];
            double total = 0;
            graph.neighbours(target, lane_id(), WARP, [&](int y) { total += weight[y] * reached[y]; });
            total = warp_sum(total);
            if (lane_id() == 0) out[pair] = two * reached[target] + three * total;
        }
        __syncthreads();
        block_paths(graph, source, n_hubs, [&](int, int y) { reached[y] = 0; });
    }
}
