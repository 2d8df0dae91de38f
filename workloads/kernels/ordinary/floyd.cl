// One step of Floyd and Warshall's shortest paths: through node k.
kernel void floyd(global uint *distances, uint n, uint k)
{
    uint to = get_global_id(0), from = get_global_id(1);
    uint detour = distances[from * n + k] + distances[k * n + to];
    if (detour < distances[from * n + to])
        distances[from * n + to] = detour;
}
