// One step of PageRank, in which each node pulls from the nodes that link to it.
kernel void pagerank(global const int *starts, global const int *sources, global const int *degrees,
                     global const float *ranks, global float *next, float damping)
{
    int node = get_global_id(0);
    float sum = 0.0f;
    for (int e = starts[node]; e < starts[node + 1]; e++) {
        int source = sources[e];
        sum += ranks[source] / degrees[source];
    }
    next[node] = 1.0f - damping + damping * sum;
}
