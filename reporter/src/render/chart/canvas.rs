//! What every chart shares: size, colours, type and markers.
//!
//! A chart has an opaque background of its own, so it is legible on any page, and turns dark
//! where the reader prefers that. No meaning rests on colour alone.

use std::fmt::Write;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::text::{clean, escape, shorten, width};

pub const WIDTH: i32 = 780;
pub const MARGIN: i32 = 20;
pub const RIGHT: i32 = WIDTH - MARGIN;
/// Where the space under a heading starts.
pub const BODY: i32 = 66;

pub type Point = (i32, i32);

/// A colour on a light page, and on a dark one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ink(u32, u32);

pub const PAPER: Ink = Ink(0xFFFFFF, 0x0D1117);
pub const BAND: Ink = Ink(0xEAEEF2, 0x212830);
pub const RULE: Ink = Ink(0xD1D9E0, 0x3D444D);
pub const MUTED: Ink = Ink(0x59636E, 0x9198A1);
pub const TEXT: Ink = Ink(0x1F2328, 0xF0F6FC);
/// Orange-red against blue, which every common kind of colour blindness tells apart.
pub const MORE: Ink = Ink(0xC4321C, 0xFF8466);
pub const LESS: Ink = Ink(0x0969DA, 0x58A6FF);
pub const HEAD: Ink = Ink(0x8250DF, 0xBC8CFF);
pub const AMBER: Ink = Ink(0x9A6700, 0xD29922);
pub const TEAL: Ink = Ink(0x0E7C7B, 0x39C5CF);
const INKS: [Ink; 10] = [PAPER, BAND, RULE, MUTED, TEXT, MORE, LESS, HEAD, AMBER, TEAL];

impl Ink {
    fn colour(self) -> RGBColor {
        let [_, red, green, blue] = self.0.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Circle,
    Square,
    Diamond,
    Up,
    Down,
}

/// How a text is set. Names are monospaced, which makes their width known without a font.
#[derive(Clone, Copy)]
pub struct Type {
    size: f64,
    monospaced: bool,
    bold: bool,
    ink: Ink,
    anchor: HPos,
}

pub const LABEL: Type =
    Type { size: 12.0, monospaced: false, bold: false, ink: TEXT, anchor: HPos::Left };
pub const NOTE: Type = Type { ink: MUTED, ..LABEL };
pub const NAME: Type = Type { monospaced: true, ..LABEL };
pub const TITLE: Type = Type { size: 15.0, bold: true, ..LABEL };
pub const NAMED_TITLE: Type = Type { monospaced: true, ..TITLE };

impl Type {
    pub fn ink(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub fn centred(self) -> Self {
        Self { anchor: HPos::Center, ..self }
    }

    pub fn ending(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    fn column_width(self) -> f64 {
        self.size * if self.monospaced || self.bold { 0.61 } else { 0.54 }
    }

    /// About how many pixels `text` takes.
    pub fn measure(self, text: &str) -> i32 {
        (width(&clean(text)).min(1000) as f64 * self.column_width()).ceil() as i32
    }
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// A finished chart of this height.
pub fn svg(title: &str, height: i32, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let mut drawn = String::new();
    {
        let backend = SVGBackend::with_string(&mut drawn, (WIDTH as u32, height as u32));
        let canvas = Canvas(backend.into_drawing_area());
        draw(&canvas)?;
        canvas.0.present()?;
    }
    // Plotters has no word for a title, a style sheet or a round corner, so its root is replaced.
    let body = drawn.split_once('\n').map_or("", |(_root, body)| body);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"chart\" role=\"img\" aria-label=\"{}\" \
         width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">\n<style>{}</style>\n\
         <rect x=\"0.5\" y=\"0.5\" width=\"{}\" height=\"{}\" rx=\"6\" fill=\"#{:06X}\" stroke=\"#{:06X}\"/>\n{body}",
        escape(&shorten(title, 200)),
        style_sheet(),
        WIDTH - 1,
        height - 1,
        PAPER.0,
        RULE.0,
    ))
}

fn style_sheet() -> String {
    let mut sheet = String::from(
        ".chart [font-family=sans-serif]{font-family:-apple-system,'Segoe UI',Helvetica,Arial,sans-serif}\
         .chart [font-family=monospace]{font-family:ui-monospace,Menlo,Consolas,'Liberation Mono',monospace}\
         @media (prefers-color-scheme:dark){.chart .pale{filter:invert(.9) hue-rotate(180deg)}",
    );
    for Ink(light, dark) in INKS {
        for paint in ["fill", "stroke"] {
            let _ = write!(sheet, ".chart [{paint}='#{light:06X}']{{{paint}:#{dark:06X}}}");
        }
    }
    sheet + "}"
}

impl Canvas<'_> {
    pub fn heading(&self, title: &str, set: Type, subtitle: &str) -> Result<()> {
        self.text(title, (MARGIN, 26), set, RIGHT - MARGIN)?;
        let mut rest = subtitle.chars();
        let subtitle: String =
            rest.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(rest).collect();
        self.text(&subtitle, (MARGIN, 47), NOTE, RIGHT - MARGIN)
    }

    /// A text centred on the height of `at`, shortened to `room` pixels.
    pub fn text(&self, text: &str, at: Point, set: Type, room: i32) -> Result<()> {
        let text = shorten(&clean(text), (f64::from(room) / set.column_width()) as usize);
        let family = if set.monospaced { FontFamily::Monospace } else { FontFamily::SansSerif };
        let weight = if set.bold { FontStyle::Bold } else { FontStyle::Normal };
        // Plotters' SVG backend divides every size by this.
        let font = FontDesc::new(family, set.size * 1.24, weight);
        let style = font.color(&set.ink.colour()).pos(Pos::new(set.anchor, VPos::Center));
        Ok(self.0.draw(&Text::new(text, at, style))?)
    }

    pub fn line(&self, points: &[Point], ink: Ink, thickness: u32) -> Result<()> {
        Ok(self.0.draw(&PathElement::new(points, ink.colour().stroke_width(thickness)))?)
    }

    pub fn dashes(&self, points: &[Point], ink: Ink) -> Result<()> {
        let path = DashedPathElement::new(points.to_vec(), 5, 4, ink.colour().stroke_width(1));
        Ok(self.0.draw(&path)?)
    }

    pub fn area(&self, outline: &[Point], ink: Ink, opacity: f64) -> Result<()> {
        Ok(self.0.draw(&Polygon::new(outline, ink.colour().mix(opacity)))?)
    }

    pub fn rectangle(&self, corners: [Point; 2], ink: Ink) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new(corners, ink.colour().filled()))?)
    }

    pub fn dot(&self, at: Point, ink: Ink) -> Result<()> {
        Ok(self.0.draw(&Circle::new(at, 3, ink.colour().mix(0.6).filled()))?)
    }

    pub fn marker(&self, at: Point, shape: Shape, ink: Ink) -> Result<()> {
        self.shape(at, shape, 5, ink)
    }

    pub fn hollow_marker(&self, at: Point, shape: Shape, ink: Ink) -> Result<()> {
        self.shape(at, shape, 5, ink)?;
        self.shape(at, shape, 3, PAPER)
    }

    fn shape(&self, (x, y): Point, shape: Shape, size: i32, ink: Ink) -> Result<()> {
        let (long, short) = (size + 1, size - 1);
        let outline = match shape {
            Shape::Circle => {
                return Ok(self.0.draw(&Circle::new((x, y), size, ink.colour().filled()))?);
            }
            Shape::Square => {
                vec![(-short, -short), (short, -short), (short, short), (-short, short)]
            }
            Shape::Diamond => vec![(0, -long), (long, 0), (0, long), (-long, 0)],
            Shape::Up => vec![(0, -long), (long, size), (-long, size)],
            Shape::Down => vec![(0, long), (long, -size), (-long, -size)],
        };
        let outline: Vec<_> = outline.into_iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        self.area(&outline, ink, 1.0)
    }
}
