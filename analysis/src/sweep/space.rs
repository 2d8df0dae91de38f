//! The platforms of a sweep.

use hsa_runtime::Platform;
use hsa_runtime::platform::PlatformError;

use super::axis::{count_points, settings_at};
use super::{Axis, Error, MAX_RUNS};

/// A platform with fields that vary. Each combination of their values is a point.
#[derive(Clone, Debug)]
pub struct Space {
    pub(super) base: Platform,
    pub(super) settings: Vec<String>,
    pub(super) axes: Vec<Axis>,
    points: usize,
}

impl Space {
    /// The `KEY=VALUE` `settings` hold at every point, and are validated only together with a point's
    /// own. Fails if a key or value is unknown, or if no point at all can be built.
    pub fn new(base: Platform, settings: Vec<String>, axes: Vec<Axis>) -> Result<Self, Error> {
        let points = count_points(&axes).filter(|&points| points <= MAX_RUNS);
        let too_many = || Error::Request(format!("there are more than {MAX_RUNS} points"));
        let space = Self {
            points: points.ok_or_else(too_many)?,
            base,
            settings,
            axes,
        };
        space.check_axes()?;
        if let Err(first) = space.platform(0)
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
        (0..self.points).filter_map(|point| self.platform(point).ok())
    }

    pub(super) fn platform(&self, point: usize) -> Result<Platform, PlatformError> {
        let own = settings_at(&self.axes, point);
        (self.base.clone()).with_overrides(self.settings.iter().chain(&own))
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
                match self.platform(value * stride) {
                    Ok(_) | Err(PlatformError::Impossible { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }
}
