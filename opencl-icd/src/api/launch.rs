//! Enqueuing kernels.

use std::sync::Arc;

use hsa_runtime::Grid;
use nyuzi_isa::convention::MAX_GROUP_ITEMS;

use super::command::Command;
use crate::aql_queue::AqlQueue;
use crate::cl::*;
use crate::ffi::{In, Out, call, is_null, list};
use crate::handles::Handle;
use crate::memory::Pointer;
use crate::objects::{Kernel, Queue};
use crate::status::{Result, Status};

/// The arguments of `clEnqueueNDRangeKernel` that may be left out, or have a size for each dimension.
struct Range<'a> {
    offset: Option<&'a [usize]>,
    global: Option<&'a [usize]>,
    local: Option<&'a [usize]>,
}

impl Range<'_> {
    fn grid(&self, code: &hsa_runtime::Kernel) -> Result<Grid> {
        let narrow = |sizes: &[usize], refusal: Status| -> Result<Vec<u32>> {
            sizes
                .iter()
                .map(|&it| u32::try_from(it).or(Err(refusal)))
                .collect()
        };
        // Without a size it has no work-items, and only its event happens.
        let Some(global) = self.global.filter(|it| !it.contains(&0)) else {
            return Ok(Grid::new([0; 3]));
        };
        let mut grid = Grid::new(narrow(global, CL_INVALID_GLOBAL_WORK_SIZE)?);
        if let Some(local) = self.local {
            let local = narrow(local, CL_INVALID_WORK_ITEM_SIZE)?;
            CL_INVALID_WORK_ITEM_SIZE.unless(local.iter().all(|&it| it <= MAX_GROUP_ITEMS))?;
            grid = grid.with_group(local);
        } else if code.required_group().is_none() {
            return Ok(grid);
        }
        let group = code.group_size_for(grid);
        let items = group.into_iter().fold(1, u32::saturating_mul);
        let mut sides = grid.size().into_iter().zip(group);
        CL_INVALID_WORK_GROUP_SIZE.unless(
            (1..=MAX_GROUP_ITEMS).contains(&items)
                && sides.all(|(grid, group)| grid.is_multiple_of(group))
                && code.required_group().is_none_or(|it| it == group),
        )?;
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
            CL_INVALID_GLOBAL_OFFSET.unless(start.checked_add(size).is_some())?;
            offset[axis] = start as u64;
        }
        Ok(offset)
    }
}

fn enqueue(command: Command, command_type: u32, kernel: &Kernel, range: &Range) -> Result {
    let context = Arc::clone(&command.queue.context);
    let device = command.queue.device;
    context.check_same(&kernel.program.context)?;
    let grid = range.grid(kernel.code_on(device)?.1)?;
    let launch = kernel.launch(device, grid, range.global_offset()?)?;
    let work = move |aql: &mut AqlQueue| {
        launch.run(&context, aql).map_err(|error| {
            context.report(&error.to_string());
            CL_OUT_OF_RESOURCES
        })
    };
    command.enqueue(command_type, Box::new(work))
}

fn sizes(sizes: &In<usize>, dimensions: u32) -> Result<Option<&[usize]>> {
    (!is_null(sizes))
        .then(|| sizes.slice(dimensions as usize))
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
    call(|| {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let kernel = kernel.get::<Kernel>()?;
        CL_INVALID_WORK_DIMENSION.unless((1..=3).contains(&dimensions))?;
        let range = Range {
            offset: sizes(&offset, dimensions)?,
            global: sizes(&global, dimensions)?,
            local: sizes(&local, dimensions)?,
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
    call(|| {
        let queue = queue.get::<Queue>()?;
        let kernel = kernel.get::<Kernel>()?;
        queue.context.check_same(&kernel.program.context)?;
        CL_INVALID_WORK_DIMENSION.unless((1..=3).contains(&dimensions))?;
        let range = Range {
            offset: sizes(&offset, dimensions)?,
            global: sizes(&global, dimensions)?,
            local: None,
        };
        CL_INVALID_GLOBAL_WORK_SIZE.unless(range.global.is_some_and(|it| !it.contains(&0)))?;
        range.global_offset()?;
        CL_INVALID_KERNEL_ARGS.unless(kernel.arguments.lock().iter().all(Option::is_some))?;
        let (_, code) = kernel.code_on(queue.device)?;
        let group = code.group_size_for(range.grid(code)?).map(|it| it as usize);
        let sides = list(&group[..dimensions as usize]);
        suggested.span(sides.len())?.write(&sides);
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
    call(|| {
        let command = Command::new(queue, waits, &wait_list, event)?;
        let range = Range {
            offset: None,
            global: Some(&[1]),
            local: Some(&[1]),
        };
        enqueue(command, CL_COMMAND_TASK, &*kernel.get::<Kernel>()?, &range)
    })
}
