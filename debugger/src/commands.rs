//! The commands that the user may give at a stop.

use std::fmt::Write;

use nyuzi_isa::code_object::SourcePosition;

use crate::User;
use crate::console::say;
use crate::dispatch::{Dispatch, Item, WavefrontState};
use crate::expression::parse;
use crate::scope::Scope;
use crate::stops::{Goal, Target, Trigger, Watch};
use crate::value::Result;

const LISTED_LINES: u32 = 10;
const MAX_LISTED_WAVEFRONTS: usize = 64;

const HELP: &str = "\
break LINE|FILE:LINE|KERNEL [if item X[,Y,Z]]   stop there
watch EXPRESSION                                stop when it changes
delete [NUMBER]                                 remove breakpoints and watches
continue, step, next, finish                    go on: freely, a line, over calls, or out of the function
backtrace, frame NUMBER, up, down               show the calls, or choose one
list [LINE]                                     show the source
print[/x] EXPRESSION                            show a value; p[0]@8 shows eight elements
lanes[/x] EXPRESSION                            show it across the wavefront
item X[,Y,Z]                                    change to another work-item
info locals|wavefronts|breakpoints              show all variables, all wavefronts, or all stops
quit                                            end the program";

/// A word may be cut short. The first that it fits counts, so `b`, `c`, `s` and `i` are as in gdb.
const COMMANDS: [&str; 19] = [
    "break",
    "backtrace",
    "bt",
    "continue",
    "delete",
    "down",
    "frame",
    "finish",
    "help",
    "info",
    "item",
    "list",
    "lanes",
    "next",
    "print",
    "quit",
    "step",
    "up",
    "watch",
];

/// What follows a command.
enum Then {
    Ask,
    Resume(Goal),
}

pub(crate) struct Stop<'a> {
    user: &'a mut User,
    dispatch: &'a mut Dispatch,
    item: Item,
    /// The chosen frame, from the innermost.
    frame: usize,
    /// The line with which `list` goes on.
    next_listed: Option<u32>,
}

fn complete(word: &str, choices: &[&'static str]) -> Option<&'static str> {
    choices
        .iter()
        .copied()
        .find(|it| !word.is_empty() && it.starts_with(word))
}

fn parse_item(text: &str) -> Result<Item> {
    let wrong = || "A work-item is X, X,Y or X,Y,Z.".to_owned();
    let mut id = [0; 3];
    for (axis, number) in text.trim_matches(['(', ')']).split(',').enumerate() {
        *id.get_mut(axis).ok_or_else(wrong)? = number.trim().parse().map_err(|_| wrong())?;
    }
    Ok(Item(id))
}

impl<'a> Stop<'a> {
    pub(crate) fn new(user: &'a mut User, dispatch: &'a mut Dispatch, item: Item) -> Self {
        Self {
            user,
            dispatch,
            item,
            frame: 0,
            next_listed: None,
        }
    }

    /// Returns when the kernel is to go on.
    pub(crate) fn take_commands(mut self, reason: &str) {
        if !reason.is_empty() {
            say(reason);
        }
        self.change_to(self.item);
        while let Some(line) = self.user.console.read() {
            match self.obey(&line) {
                Ok(Then::Ask) => {}
                Ok(Then::Resume(goal)) => {
                    self.user.console.repeat(&line);
                    self.user.stops.goal = goal;
                    return;
                }
                Err(message) => say(&message),
            }
        }
        self.user.is_detached = true;
    }

    fn obey(&mut self, line: &str) -> Result<Then> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(Then::Ask);
        }
        let (word, rest) = line.split_at(
            line.find(|it: char| !it.is_alphabetic())
                .unwrap_or(line.len()),
        );
        let (is_hexadecimal, rest) = match rest.strip_prefix("/x") {
            Some(rest) => (true, rest.trim()),
            None => (false, rest.trim()),
        };
        let Some(command) = complete(word, &COMMANDS) else {
            let word = line.split_whitespace().next().unwrap_or(line);
            return Err(format!("`{word}` is no command; `help` lists them."));
        };
        let answer = match command {
            "continue" | "step" | "next" | "finish" | "backtrace" | "bt" | "up" | "down"
            | "quit"
                if !rest.is_empty() =>
            {
                return Err(format!("`{command}` takes nothing after it."));
            }
            "continue" => return Ok(Then::Resume(Goal::Nowhere)),
            "step" | "next" | "finish" => return self.step(command).map(Then::Resume),
            "item" => return self.choose_item(rest),
            "quit" => host::exit_now(self.user.has_seen_mistake.into()),
            "break" => self.add_breakpoint(rest)?,
            "watch" => self.add_watch(rest)?,
            "delete" => self.delete(rest)?,
            "backtrace" | "bt" => self.backtrace(),
            "frame" if rest.is_empty() => self.choose_frame(Some(self.frame))?,
            "frame" => self.choose_frame(rest.parse().ok())?,
            "up" => self.choose_frame(Some(self.frame + 1))?,
            "down" => self.choose_frame(self.frame.checked_sub(1))?,
            "list" => self.list(rest)?,
            "print" => {
                let scope = self.scope()?;
                format!(
                    "{rest} = {}",
                    parse(rest)?
                        .evaluate(&scope)?
                        .show(&scope, is_hexadecimal)?
                )
            }
            "lanes" => self.lanes(rest, is_hexadecimal)?,
            "info" => match complete(
                rest,
                &["locals", "wavefronts", "breakpoints", "registers", "args"],
            ) {
                Some("wavefronts") => self.wavefronts(),
                Some("breakpoints") => self.points(),
                Some(_) => self.locals()?,
                None => return Err("`info` takes locals, wavefronts or breakpoints.".into()),
            },
            _ => HELP.into(),
        };
        say(answer.trim_end());
        Ok(Then::Ask)
    }

    fn scope(&self) -> Result<Scope<'_>> {
        Scope::of(self.dispatch, self.item, self.frame)
            .ok_or_else(|| "The work-item has finished.".into())
    }

    fn frames(&self) -> Vec<&SourcePosition> {
        let lane = self.dispatch.lane(self.item);
        lane.map(|it| it.frames(&self.dispatch.program))
            .unwrap_or_default()
    }

    fn position(&self) -> Result<SourcePosition> {
        let position = self.frames().get(self.frame).map(|&&it| it);
        position.ok_or_else(|| "The work-item is at no line.".into())
    }

    /// As in `blur at blur.cl:7`.
    fn describe(&self, position: &SourcePosition) -> String {
        let program = &self.dispatch.program;
        format!(
            "{} at {}",
            program.function(position),
            program.file_and_line(position.file, position.line)
        )
    }

    /// The lines of a file from `first` on, with their numbers.
    fn source(&self, file: u32, first: u32, count: u32) -> String {
        let lines = (1..).zip(self.dispatch.program.text(file).unwrap_or("").lines());
        let lines = lines
            .skip(first.saturating_sub(1) as usize)
            .take(count as usize);
        lines
            .map(|(number, text): (u32, _)| format!("{number}\t{text}\n"))
            .collect()
    }

    fn change_to(&mut self, item: Item) {
        self.item = item;
        self.dispatch.focus = Some(item);
        self.frame = 0;
        self.next_listed = None;
        let state = match self.dispatch.find(item) {
            Some((wavefront, lane)) if wavefront.lanes[lane].has_finished => ", which has finished",
            Some((wavefront, lane)) if wavefront.active >> lane & 1 == 0 => ", which is inactive",
            Some((wavefront, _)) if wavefront.is_at_barrier => ", which waits at a barrier",
            _ => "",
        };
        let mut text = format!("Work-item {item}{state}");
        if let Ok(position) = self.position() {
            _ = write!(
                text,
                ", in {}\n{}",
                self.describe(&position),
                self.source(position.file, position.line, 1)
            );
        }
        say(text.trim_end());
    }

    fn step(&self, command: &str) -> Result<Goal> {
        let lane = self.dispatch.lane(self.item).filter(|it| !it.has_finished);
        let lane =
            lane.ok_or("The work-item has finished; choose another with `item`, or `continue`.")?;
        let depth = self.scope()?.depth;
        let max_depth = match command {
            "step" => usize::MAX,
            "next" => depth.max(1),
            _ if depth > 1 => depth - 1,
            _ => return Err("The kernel is the outermost frame; use `continue`.".into()),
        };
        Ok(Goal::Step {
            item: self.item,
            from: lane.line(&self.dispatch.program),
            max_depth,
        })
    }

    fn choose_item(&mut self, text: &str) -> Result<Then> {
        let item = if text.is_empty() {
            self.item
        } else {
            parse_item(text)?
        };
        let dispatch = &self.dispatch;
        let lane = dispatch
            .lane(item)
            .filter(|it| it.line(&dispatch.program).is_some());
        if !dispatch.has(item) {
            let [x, y, z] = dispatch.grid;
            let start = match dispatch.global_offset {
                [0, 0, 0] => String::new(),
                first => format!(" that starts at {}", Item(first)),
            };
            Err(format!(
                "There is no work-item {item} in a grid of {x} x {y} x {z}{start}."
            ))
        } else if lane.is_some() {
            self.change_to(item);
            Ok(Then::Ask)
        } else if dispatch.finished_groups.contains(&dispatch.group_of(item)) {
            Err(format!(
                "Work-item {item} has finished, and so has its work-group."
            ))
        } else if dispatch.has_failed {
            Err(format!("Work-item {item} had not started at the fault."))
        } else {
            say(&format!(
                "Work-item {item} has not started, so the others run until it does."
            ));
            Ok(Then::Resume(Goal::Step {
                item,
                from: None,
                max_depth: usize::MAX,
            }))
        }
    }

    fn add_breakpoint(&mut self, text: &str) -> Result<String> {
        let padded = format!(" {text}");
        let (place, only) = match padded.rsplit_once(" if ") {
            Some((place, condition)) => {
                let item = condition.trim().strip_prefix("item");
                let item = item.ok_or("A condition is `if item X[,Y,Z]`.")?;
                (place.trim(), Some(parse_item(item.trim())?))
            }
            None => (text, None),
        };
        let (target, mut description, is_known) = self.find_target(place)?;
        if let Some(item) = only {
            _ = write!(description, ", for work-item {item}");
        }
        let number = self
            .user
            .stops
            .add(Trigger::Break(target, only), description.clone());
        let pending = if is_known {
            ""
        } else {
            "; this program has no such code, but a later one may"
        };
        Ok(format!("Breakpoint {number} at {description}{pending}"))
    }

    /// Also gives the target in words, and whether the running program has it.
    fn find_target(&self, place: &str) -> Result<(Target, String, bool)> {
        let program = &self.dispatch.program;
        let (file, line) = place.rsplit_once(':').unwrap_or(("", place));
        let line = match line.trim().parse() {
            Ok(line @ 1..) => line,
            _ if place.is_empty() => self.position()?.line,
            _ => {
                let name = place.trim_start_matches('&');
                let is_name = name.starts_with(|it: char| !it.is_ascii_digit())
                    && name
                        .chars()
                        .all(|it| it.is_alphanumeric() || "_.$".contains(it));
                if !is_name {
                    return Err("A breakpoint is at LINE, FILE:LINE or a kernel's name.".into());
                }
                let is_known = program.lines().any(|it| program.function(it) == name);
                return Ok((Target::Function(name.into()), name.into(), is_known));
            }
        };
        let file = match file {
            "" => program.map().path(self.position()?.file).unwrap_or(""),
            named => named,
        };
        let found = program.line_with_code(file, line);
        let description = match found {
            Some(found) => program.file_and_line(found.file, found.line),
            None if file.is_empty() => format!("line {line}"),
            None => format!("{file}:{line}"),
        };
        let target = Target::Line {
            file: file.into(),
            asked: line,
            found: found.map(|it| it.line),
        };
        Ok((target, description, found.is_some()))
    }

    fn add_watch(&mut self, text: &str) -> Result<String> {
        let watch = Watch::new(text, &parse(text)?, &self.scope()?)?;
        let number = self.user.stops.add(Trigger::Watch(watch), text.into());
        Ok(format!("Watchpoint {number} on {text}"))
    }

    fn delete(&mut self, text: &str) -> Result<String> {
        let points = &mut self.user.stops.points;
        if text.is_empty() {
            points.clear();
            return Ok("All breakpoints and watchpoints are deleted.".into());
        }
        let position = points.iter().position(|it| text.parse() == Ok(it.number));
        let position =
            position.ok_or_else(|| format!("There is no breakpoint or watchpoint {text}."))?;
        Ok(format!(
            "Deleted {text}: {}",
            points.remove(position).description
        ))
    }

    fn points(&self) -> String {
        match &self.user.stops.points[..] {
            [] => "There is no breakpoint or watchpoint.".into(),
            points => points
                .iter()
                .map(|it| format!("{}  {}\n", it.number, it.description))
                .collect(),
        }
    }

    fn backtrace(&self) -> String {
        let frames = self.frames().into_iter().enumerate();
        frames
            .map(|(number, it)| format!("#{number}  {}\n", self.describe(it)))
            .collect()
    }

    fn choose_frame(&mut self, frame: Option<usize>) -> Result<String> {
        let frame = frame.filter(|&it| it < self.frames().len());
        self.frame = frame.ok_or("There is no such frame; `backtrace` lists them.")?;
        self.next_listed = None;
        let position = self.position()?;
        let line = self.source(position.file, position.line, 1);
        Ok(format!(
            "#{}  {}\n{line}",
            self.frame,
            self.describe(&position)
        ))
    }

    fn list(&mut self, text: &str) -> Result<String> {
        let position = self.position()?;
        let around = |line: u32| line.saturating_sub(LISTED_LINES / 2).max(1);
        let first = match text {
            "" => self.next_listed.unwrap_or(around(position.line)),
            _ => around(
                text.parse()
                    .map_err(|_| "`list` takes a line's number, or nothing.")?,
            ),
        };
        let lines = self.source(position.file, first, LISTED_LINES);
        if self.dispatch.program.text(position.file).is_none() {
            return Err("The text of this file is not known.".into());
        } else if lines.is_empty() {
            return Err(format!("The file ends before line {first}."));
        }
        self.next_listed = Some(first + LISTED_LINES);
        self.user.console.repeat("list");
        Ok(lines)
    }

    fn locals(&self) -> Result<String> {
        let scope = self.scope()?;
        let mut text = String::new();
        for (name, value) in scope.variables(true) {
            _ = writeln!(
                text,
                "{name} = {}",
                value.show(&scope, false).unwrap_or_else(|why| why)
            );
        }
        Ok(if text.is_empty() {
            "There is no variable here.".into()
        } else {
            text
        })
    }

    fn lanes(&self, text: &str, is_hexadecimal: bool) -> Result<String> {
        let expression = parse(text)?;
        let scope = self.scope()?;
        let wavefront = scope.wavefront;
        let show = |lane| {
            let scope = scope.in_lane(lane);
            expression.evaluate(&scope)?.show(&scope, is_hexadecimal)
        };
        let shown = Vec::from_iter((0..wavefront.lanes.len()).map(show));
        // A mistake in the expression is told once, and not for each lane.
        if shown.iter().all(Result::is_err) {
            return shown[scope.lane].clone();
        }
        let mut answer = String::new();
        for (lane, value) in shown.into_iter().enumerate() {
            let mark = if wavefront.active >> lane & 1 == 0 {
                "  (inactive)"
            } else {
                ""
            };
            let value = value.unwrap_or_else(|why| format!("<{why}>"));
            _ = writeln!(answer, "{}  {text} = {value}{mark}", wavefront.item(lane));
        }
        Ok(answer)
    }

    fn wavefronts(&self) -> String {
        let dispatch = &*self.dispatch;
        let all = dispatch.groups.values().flat_map(|it| it.values());
        let mut started = Vec::from_iter(all);
        started.sort_by_key(|it| {
            let [x, y, z] = it.wavefront.group_id;
            ([z, y, x], it.wavefront.first_item)
        });
        let mut text = String::new();
        for state in started.iter().take(MAX_LISTED_WAVEFRONTS) {
            let has_focus = (0..state.lanes.len()).any(|it| state.item(it) == self.item);
            let mark = if has_focus { '*' } else { ' ' };
            _ = writeln!(
                text,
                "{mark} wavefront of {}: {}",
                state.item(0),
                self.whereabouts(state)
            );
        }
        if started.len() > MAX_LISTED_WAVEFRONTS {
            _ = writeln!(
                text,
                "  {} more have started",
                started.len() - MAX_LISTED_WAVEFRONTS
            );
        }
        let groups: u128 = (0..3)
            .map(|it| u128::from(dispatch.grid[it].div_ceil(dispatch.group_size[it])))
            .product();
        let finished = dispatch.finished_groups.len();
        let waiting = groups - (finished + dispatch.groups.len()) as u128;
        if finished > 0 || waiting > 0 {
            _ = writeln!(
                text,
                "Of the other work-groups, {finished} have finished and {waiting} have not started."
            );
        }
        for group in dispatch
            .groups
            .values()
            .filter(|_| started.len() <= MAX_LISTED_WAVEFRONTS)
        {
            let Some(first) = group.values().next().map(|it| it.wavefront) else {
                continue;
            };
            let items: u32 = first.group_size.iter().product();
            let known: usize = group.values().map(|it| it.lanes.len()).sum();
            if let missing @ 1.. = (items as usize).saturating_sub(known) {
                _ = writeln!(
                    text,
                    "In work-group {}, {missing} work-items have not started.",
                    Item(first.group_id)
                );
            }
        }
        text
    }

    fn whereabouts(&self, state: &WavefrontState) -> String {
        let lane = state.lanes.get(state.active.trailing_zeros() as usize);
        let frames = lane
            .map(|it| it.frames(&self.dispatch.program))
            .unwrap_or_default();
        let Some(position) = frames.first() else {
            return "starting".into();
        };
        if state.lanes.iter().all(|it| it.has_finished) {
            return "finished".into();
        }
        let barrier = if state.is_at_barrier {
            ", waiting at a barrier"
        } else {
            ""
        };
        let active = state.active.count_ones();
        format!(
            "in {}{barrier}, {active} of {} lanes active",
            self.describe(position),
            state.lanes.len()
        )
    }
}
