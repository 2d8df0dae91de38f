//! The profile as one page. All text from outside passes through [`escaped`].

mod kernel;
mod overview;

use std::cmp::Reverse;

use axi::Time;

use crate::Profile;
use crate::advice::Trials;

const STYLE: &str = include_str!("page.css");

/// `text` as it must be written in HTML or SVG, also inside quotes.
pub fn escaped(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&#39;"),
    ];
    entities
        .iter()
        .fold(text.to_owned(), |text, &(from, to)| text.replace(from, to))
}

/// A page that needs no other file and runs no script. `title` is text, and `body` is HTML.
pub fn document(title: &str, style: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{style}</style>\n<main>\n{body}</main>\n</html>\n",
        escaped(title)
    )
}

pub(crate) fn page(profile: &Profile) -> String {
    let mut kernels = Vec::from_iter(&profile.kernels);
    kernels.sort_by_key(|it| Reverse(it.time()));
    let mut body = overview::section(profile, &kernels);
    if profile.times.is_estimate() {
        body +=
            "<p class=\"setting\">What follows covers only the dispatches that were timed.</p>\n";
    }
    for (number, it) in kernels.iter().enumerate() {
        body += &kernel::section(it, number, kernels.len() == 1);
    }
    if kernels.is_empty() {
        body += "<p>No kernel ran on a Nyuzi processor.</p>";
    }
    let names: Vec<_> = kernels.iter().take(3).map(|it| it.name.as_str()).collect();
    document(&format!("Profile of {}", names.join(", ")), STYLE, &body)
}

/// One line of a table, from cells that are text.
fn row(tag: &str, cells: &[String], text_columns: &[usize]) -> String {
    let cell = |(column, text): (usize, &String)| match text_columns.contains(&column) {
        true => format!("<{tag} class=\"text\">{}", escaped(text)),
        false => format!("<{tag}>{}", escaped(text)),
    };
    cells.iter().enumerate().map(cell).collect()
}

/// The best change to something that takes `time`, and the table of all.
fn advice(trials: &Trials, time: Time) -> String {
    let Some(verdict) = trials.verdict(time) else {
        return String::new();
    };
    let mut html = format!(
        "<p class=\"advice\">{}</p>\n<table class=\"trials\">",
        escaped(&verdict)
    );
    for (index, cells) in trials.cells(time).iter().enumerate() {
        let tag = if index == 0 { "th" } else { "td" };
        html += &format!("<tr>{}", row(tag, cells, &Trials::TEXT_COLUMNS));
    }
    html + "</table>\n"
}
