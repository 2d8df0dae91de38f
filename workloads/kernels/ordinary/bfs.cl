// One level of a breadth-first search. A node that has not been reached has the level -1.
kernel void bfs(global const int *starts, global const int *edges, global const uchar *frontier,
                global int *levels, global int *reached, int level)
{
    int node = get_global_id(0);
    if (!frontier[node])
        return;
    for (int e = starts[node]; e < starts[node + 1]; e++) {
        if (atomic_cmpxchg(&levels[edges[e]], -1, level + 1) == -1)
            atomic_inc(reached);
    }
}
