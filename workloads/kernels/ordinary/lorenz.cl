// Steps the Lorenz system by the classical Runge-Kutta method.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

double3 slope(double3 p)
{
    return (double3)(10.0 * (p.y - p.x), p.x * (28.0 - p.z) - p.y, p.x * p.y - 8.0 / 3.0 * p.z);
}

kernel void lorenz(global double *states, double h, int steps)
{
    double3 p = vload3(get_global_id(0), states);
    for (int i = 0; i < steps; i++) {
        double3 k1 = slope(p);
        double3 k2 = slope(p + 0.5 * h * k1);
        double3 k3 = slope(p + 0.5 * h * k2);
        double3 k4 = slope(p + h * k3);
        p += h / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4);
    }
    vstore3(p, get_global_id(0), states);
}
