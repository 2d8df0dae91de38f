//! The platforms of a sweep.

use hsa_runtime::Platform;
use hsa_runtime::platform::PlatformError;

use super::axis::{Role, count_points, settings_at, values_at};
use super::{Axis, Error, MAX_RUNS};

/// A platform with fields that vary. Each combination of their values is a point.
#[derive(Clone, Debug)]
pub struct Space {
    pub(super) base: Platform,
    /// What stands in for that, for each value of the key `platform`.
    pub(super) alternatives: Vec<Platform>,
    pub(super) settings: Vec<String>,
    pub(super) axes: Vec<Axis>,
    pub(super) points: usize,
}

/// A point that can be built. This is plumbing for the command, and may change in any release.
#[doc(hidden)]
pub struct Point<'a> {
    pub platform: Platform,
    /// The keys that are no fields, such as `group`, with their values.
    pub choices: Vec<(&'a str, &'a str)>,
}

fn is_choice(key: &str) -> bool {
    matches!(Role::of(key), Role::Software | Role::Condition)
}

impl Space {
    /// The `KEY=VALUE` `settings` hold at every point, and are validated only together with a point's
    /// own. The key `platform` varies presets or files in place of `base`. Fails if a key or value is
    /// unknown, or if no point at all can be built.
    pub fn new(base: Platform, settings: Vec<String>, axes: Vec<Axis>) -> Result<Self, Error> {
        if let Some(Axis { key, .. }) = axes.iter().find(|axis| is_choice(&axis.key)) {
            return Err(Error::Request(format!("the platform has no `{key}`")));
        }
        Self::with_choices(base, settings, axes)
    }

    /// The same for a caller that heeds each [`Point`]'s choices. It is unstable.
    #[doc(hidden)]
    pub fn with_choices(
        base: Platform,
        settings: Vec<String>,
        axes: Vec<Axis>,
    ) -> Result<Self, Error> {
        let points = count_points(&axes).filter(|&points| points <= MAX_RUNS);
        let too_many = || Error::Request(format!("there are more than {MAX_RUNS} points"));
        let of_platforms = axes.iter().filter(|axis| axis.role() == Role::Platform);
        let alternatives = of_platforms
            .flat_map(|axis| &axis.values)
            .map(Platform::load);
        let space = Self {
            points: points.ok_or_else(too_many)?,
            alternatives: alternatives.collect::<Result<_, _>>()?,
            base,
            settings,
            axes,
        };
        space.check_axes()?;
        if let Err(first) = space.point(0)
            && space.platforms().next().is_none()
        {
            let point = settings_at(&space.axes, 0).join(" ");
            let message = format!("every point is impossible; with {point}, {first}");
            return Err(Error::Request(message));
        }
        Ok(space)
    }

    /// The platform of each point that can be built.
    pub fn platforms(&self) -> impl Iterator<Item = Platform> {
        self.buildable_points().map(|point| point.platform)
    }

    /// It is unstable.
    #[doc(hidden)]
    pub fn buildable_points(&self) -> impl Iterator<Item = Point<'_>> {
        (0..self.points).filter_map(|index| self.point(index).ok())
    }

    pub(super) fn point(&self, index: usize) -> Result<Point<'_>, PlatformError> {
        let mut base = &self.base;
        let mut settings = self.settings.clone();
        let mut choices = Vec::new();
        for (axis, (key, value)) in self.axes.iter().zip(values_at(&self.axes, index)) {
            match axis.role() {
                Role::Field => settings.push(format!("{key}={value}")),
                Role::Platform => {
                    let mut named = axis.values.iter().zip(&self.alternatives);
                    base = named
                        .find(|(name, _)| *name == value)
                        .map_or(base, |it| it.1);
                }
                Role::Software | Role::Condition => choices.push((key, value)),
            }
        }
        let platform = base.clone().with_overrides(settings)?;
        Ok(Point { platform, choices })
    }

    /// Finds a mistyped key or value now, rather than at each point that has it.
    fn check_axes(&self) -> Result<(), Error> {
        let mut stride = self.points;
        for (index, axis) in self.axes.iter().enumerate() {
            if let Some(earlier) = self.axes[..index].iter().find(|it| it.overlaps(axis)) {
                let first = &earlier.key;
                let second = &axis.key;
                let message = format!("`{first}` and `{second}` vary the same field");
                return Err(Error::Request(message));
            }
            let sets_it =
                |setting: &&String| setting.split('=').next().map(str::trim) == Some(&axis.key);
            if let Some(setting) = self.settings.iter().find(sets_it) {
                return Err(Error::Request(format!(
                    "`{setting}` sets a field that is also varied"
                )));
            }
            stride /= axis.values.len().max(1);
            for value in 0..axis.values.len() {
                match self.point(value * stride) {
                    Ok(_) | Err(PlatformError::Impossible { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }
}
