// Pointers and their objects. A kernel has a mistake if one of its lines says "here".

typedef struct { int items[3]; int count; } Bag;
typedef struct { int *start; int step; } Cursor;

int total(const int *values, int last)
{
    int sum = 0;
    for (int i = 0; i <= last; i++) sum += values[i];
    return sum;
}

int fetch(global int *values, int i) { return values[i]; }

kernel void local_argument(global int *out, local int *first, local int *second)
{
    int i = get_local_id(0);
    first[i] = 1; // here
}

kernel void private_parameter(global int *out)
{
    int before = 9, values[4] = {1, 2, 3, 4}, after = 7;
    out[0] = total(values, 4) + before + after; // here
}

kernel void member_array(global int *out)
{
    global Bag *bag = (global Bag *)out;
    bag->items[get_global_id(0)] = 1; // here
}

kernel void member_array_as_a_parameter(global int *out)
{
    Bag bag = {{1, 2, 3}, 3};
    out[0] = total(bag.items, 3); // here
}

kernel void row_as_a_parameter(global int *out)
{
    int rows[3][2] = {0};
    out[0] = total(rows[1], 2); // here
}

kernel void column_beyond_its_row(global int *out)
{
    int i = get_local_id(0);
    local int rows[3][2];
    rows[0][i] = 1; // here
}

kernel void pointer_in_a_copied_struct(global int *out)
{
    int values[2] = {1, 2}, after = 3;
    Cursor cursor = {values, 2}, copies[2];
    copies[out[1]] = cursor;
    out[0] = copies[0].start[copies[0].step] + after; // here
}

kernel void member_of_a_struct_that_is_not_there(global int *out)
{
    Bag bags[2] = {0}, after = {0};
    out[0] = total(bags[2 + out[1]].items, 0) + after.count; // here
}

kernel void unused_read(global int *out)
{
    fetch(out, get_global_id(0) + 1); // here
}

kernel void private_null(global int *out)
{
    int x = 1, *p = out[0] ? &x : 0;
    out[1] = *p; // here
}

kernel void misaligned_vector(global int *out)
{
    *(global int4 *)(out + 1) = 0; // here
}

kernel void all_rows_from_the_first(global int *out)
{
    int rows[3][2] = {0};
    out[0] = total(&rows[0][0], 5) + total((int *)rows, 5);
}

kernel void out_and_back_again(global int *out)
{
    int values[4] = {1, 2, 3, 4}, *end = values + 9;
    out[0] = end[-6] + total(end - 9, 3);
}

kernel void a_pointer_to_a_row_goes_to_the_next(global int *out)
{
    int rows[3][2] = {{0}};
    local int tile[3][2];
    int (*row)[2] = &rows[1];
    local int (*part)[2] = tile + 1;
    part[1][1] = row[1][0];
    out[0] = part[1][1];
}

kernel void structs_as_numbers(global int *out)
{
    local Bag one, several[2];
    for (int i = 0; i < 4; i++) ((local int *)&one)[i] = ((local int *)&several[1])[i] = i;
    out[0] = ((local int *)&one)[3] + several[1].count;
}

kernel void a_row_belongs_to_its_variable(global int *out)
{
    int rows[2][2];
    int *row = rows[get_global_id(0)];
    row[2] = 1; // here
}
