//! Enqueuing kernels.

use std::sync::Arc;

use hsa_runtime::Grid;
use nyuzi_isa::convention::MAX_GROUP_ITEMS;

use super::command::Command;
use crate::aql_queue::AqlQueue;
use crate::cl::*;
use crate::device::PLATFORM;
use crate::ffi::{In, Out, call, list};
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::objects::{Kernel, Queue};
use crate::status::{Result, Status, ensure};

/// The arguments of `clEnqueueNDRangeKernel` that may be left out, or have a size for each dimension.
struct Range<'a> {
    offset: Option<&'a [usize]>,
    global: Option<&'a [usize]>,
    local: Option<&'a [usize]>,
}

/// Fails unless the grid's work-group suits the device, the grid and the kernel.
fn check_group(grid: Grid, code: &hsa_runtime::Kernel) -> Result {
    let group = code.group_size_for(grid);
    let items = group.into_iter().fold(1, u32::saturating_mul);
    ensure!(
        (1..=MAX_GROUP_ITEMS).contains(&items),
        CL_INVALID_WORK_GROUP_SIZE,
        "a work-group of {group:?} has {items} work-items, but must have 1 to {MAX_GROUP_ITEMS}"
    );
    for (axis, (global, local)) in grid.size().into_iter().zip(group).enumerate() {
        ensure!(
            global.is_multiple_of(local),
            CL_INVALID_WORK_GROUP_SIZE,
            "in dimension {axis}, the local size {local} does not divide the global size {global}"
        );
    }
    if let Some(required) = code.required_group() {
        ensure!(
            required == group,
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel `{}` requires work-groups of {required:?}, not {group:?}",
            code.name().trim_start_matches('&')
        );
    }
    Ok(())
}

impl Range<'_> {
    fn grid(&self, code: &hsa_runtime::Kernel) -> Result<Grid> {
        let narrow = |sizes: &[usize], name: &str, most: u32, refusal: Status| {
            let mut narrowed = Vec::with_capacity(sizes.len());
            for (axis, &size) in sizes.iter().enumerate() {
                ensure!(
                    size <= most as usize,
                    refusal,
                    "`{name}[{axis}]` is {size}, but the most is {most}"
                );
                narrowed.push(size as u32);
            }
            Ok(narrowed)
        };
        // Without a size it has no work-items, and only its event happens.
        let Some(global) = self.global.filter(|it| !it.contains(&0)) else {
            return Ok(Grid::new([0; 3]));
        };
        let mut grid = Grid::new(narrow(
            global,
            "global_work_size",
            u32::MAX,
            CL_INVALID_GLOBAL_WORK_SIZE,
        )?);
        if let Some(local) = self.local {
            let local = narrow(
                local,
                "local_work_size",
                MAX_GROUP_ITEMS,
                CL_INVALID_WORK_ITEM_SIZE,
            )?;
            grid = grid.with_group(local);
        } else if code.required_group().is_none() {
            let suited = PLATFORM
                .group
                .as_ref()
                .map(|group| (group.len(), grid.with_group(group)));
            return Ok(match suited {
                Some((sides, chosen))
                    if sides == global.len() && check_group(chosen, code).is_ok() =>
                {
                    chosen
                }
                _ => grid,
            });
        }
        check_group(grid, code)?;
        Ok(grid)
    }

    fn global_offset(&self) -> Result<[u64; 3]> {
        let mut offset = [0; 3];
        let sizes = self.global.unwrap_or_default();
        for (axis, (&start, &size)) in self
            .offset
            .unwrap_or_default()
            .iter()
            .zip(sizes)
            .enumerate()
        {
            ensure!(
                start.checked_add(size).is_some(),
                CL_INVALID_GLOBAL_OFFSET,
                "in dimension {axis}, the offset {start} plus the global size {size} overflows"
            );
            offset[axis] = start as u64;
        }
        Ok(offset)
    }
}

fn enqueue(command: Command, command_type: u32, kernel: &Kernel, range: &Range) -> Result {
    let context = Arc::clone(&command.queue.context);
    let device = command.queue.device;
    context.check_same("command_queue", &kernel.program.context, "kernel")?;
    let grid = range.grid(kernel.code_on(device)?.1)?;
    let launch = kernel.launch(device, grid, range.global_offset()?)?;
    let work = move |aql: &mut AqlQueue, standing| {
        launch.run(&context, aql, standing).map_err(|error| {
            context.report(&error.to_string());
            CL_OUT_OF_RESOURCES.because(error)
        })
    };
    command.enqueue(command_type, Box::new(work))
}

fn sizes<'a>(sizes: &'a In<usize>, dimensions: u32, name: &str) -> Result<Option<&'a [usize]>> {
    (!sizes.is_null())
        .then(|| sizes.slice(dimensions as usize, name))
        .transpose()
}

pub(crate) extern "C" fn enqueue_nd_range_kernel(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueNDRangeKernel", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let kernel = kernel.get::<Kernel>("kernel")?;
        ensure!(
            (1..=3).contains(&dimensions),
            CL_INVALID_WORK_DIMENSION,
            "`work_dim` is {dimensions}, but must be 1, 2 or 3"
        );
        let range = Range {
            offset: sizes(&offset, dimensions, "global_work_offset")?,
            global: sizes(&global, dimensions, "global_work_size")?,
            local: sizes(&local, dimensions, "local_work_size")?,
        };
        enqueue(command, CL_COMMAND_NDRANGE_KERNEL, &kernel, &range)
    })
}

/// The work-group that a launch without one gets.
pub(crate) extern "C" fn get_kernel_suggested_local_work_size(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    suggested: Pointer,
) -> Status {
    call("clGetKernelSuggestedLocalWorkSizeKHR", || {
        let queue = queue.get::<Queue>("command_queue")?;
        let kernel = kernel.get::<Kernel>("kernel")?;
        queue
            .context
            .check_same("command_queue", &kernel.program.context, "kernel")?;
        ensure!(
            (1..=3).contains(&dimensions),
            CL_INVALID_WORK_DIMENSION,
            "`work_dim` is {dimensions}, but must be 1, 2 or 3"
        );
        let range = Range {
            offset: sizes(&offset, dimensions, "global_work_offset")?,
            global: sizes(&global, dimensions, "global_work_size")?,
            local: None,
        };
        ensure!(
            range.global.is_some_and(|it| !it.contains(&0)),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "`global_work_size` is null or has a 0"
        );
        range.global_offset()?;
        kernel.check_arguments_are_set()?;
        let (_, code) = kernel.code_on(queue.device)?;
        let group = code.group_size_for(range.grid(code)?).map(|it| it as usize);
        let sides = list(&group[..dimensions as usize]);
        suggested
            .span(sides.len(), "suggested_local_work_size")?
            .write(&sides);
        Ok(())
    })
}

pub(crate) extern "C" fn enqueue_task(
    queue: Handle,
    kernel: Handle,
    waits: u32,
    wait_list: In<Handle>,
    event: Out<Handle>,
) -> Status {
    call("clEnqueueTask", || {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let range = Range {
            offset: None,
            global: Some(&[1]),
            local: Some(&[1]),
        };
        enqueue(
            command,
            CL_COMMAND_TASK,
            &*kernel.get::<Kernel>("kernel")?,
            &range,
        )
    })
}
