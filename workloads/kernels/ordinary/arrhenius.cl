// The rate of a reaction at each temperature, its equilibrium's logarithm, and a thermal speed.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void arrhenius(global const double *temperatures, global double *rates, global double *equilibria,
                      global double *speeds, double exponent, double activation)
{
    int i = get_global_id(0);
    double t = temperatures[i];
    rates[i] = pow(t, exponent) * exp(-activation / t);
    equilibria[i] = 2.5 * log(t) - activation / t;
    speeds[i] = sqrt(3.0 * t);
}
