//! What every chart shares: size, colours, fonts and markers.
//!
//! A chart has an opaque background of its own, so it is legible on any page, and turns dark
//! where the reader prefers that. No meaning rests on colour alone.

use std::fmt::{self, Write};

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
pub struct Colour(u32, u32);

pub const BACKGROUND: Colour = Colour(0xFFFFFF, 0x0D1117);
pub const BAND: Colour = Colour(0xEAEEF2, 0x212830);
pub const RULE: Colour = Colour(0xD1D9E0, 0x3D444D);
pub const MUTED: Colour = Colour(0x59636E, 0x9198A1);
pub const TEXT: Colour = Colour(0x1F2328, 0xF0F6FC);
/// Orange-red against blue, which every common kind of colour blindness tells apart.
pub const MORE: Colour = Colour(0xC4321C, 0xFF8466);
pub const LESS: Colour = Colour(0x0969DA, 0x58A6FF);
pub const HEAD: Colour = Colour(0x8250DF, 0xBC8CFF);
pub const AMBER: Colour = Colour(0x9A6700, 0xD29922);
pub const TEAL: Colour = Colour(0x0E7C7B, 0x39C5CF);
const PALETTE: [Colour; 10] = [BACKGROUND, BAND, RULE, MUTED, TEXT, MORE, LESS, HEAD, AMBER, TEAL];

impl fmt::Display for Colour {
    /// The light colour, which the style sheet knows how to turn dark.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "#{:06X}", self.0)
    }
}

impl Colour {
    fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.0.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Circle,
    Square,
    Diamond,
    Up,
    Down,
}

/// How a text is set. Names are monospaced, which makes their width known without a font.
#[derive(Clone, Copy)]
pub struct Font {
    size: f64,
    monospaced: bool,
    bold: bool,
    colour: Colour,
    anchor: HPos,
}

pub const LABEL: Font =
    Font { size: 12.0, monospaced: false, bold: false, colour: TEXT, anchor: HPos::Left };
pub const NOTE: Font = Font { colour: MUTED, ..LABEL };
pub const NAME: Font = Font { monospaced: true, ..LABEL };
pub const TITLE: Font = Font { size: 15.0, bold: true, ..LABEL };
pub const NAMED_TITLE: Font = Font { monospaced: true, ..TITLE };

impl Font {
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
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
         <rect x=\"0.5\" y=\"0.5\" width=\"{}\" height=\"{}\" rx=\"6\" fill=\"{BACKGROUND}\" stroke=\"{RULE}\"/>\n{body}",
        escape(&shorten(title, 200)),
        style_sheet(),
        WIDTH - 1,
        height - 1,
    ))
}

fn style_sheet() -> String {
    let mut sheet = String::from(
        ".chart [font-family=sans-serif]{font-family:-apple-system,'Segoe UI',Helvetica,Arial,sans-serif}\
         .chart [font-family=monospace]{font-family:ui-monospace,Menlo,Consolas,'Liberation Mono',monospace}\
         @media (prefers-color-scheme:dark){",
    );
    for Colour(light, dark) in PALETTE {
        for paint in ["fill", "stroke"] {
            let _ = write!(sheet, ".chart [{paint}='#{light:06X}']{{{paint}:#{dark:06X}}}");
        }
    }
    sheet + "}"
}

impl Canvas<'_> {
    pub fn heading(&self, title: &str, set: Font, subtitle: &str) -> Result<()> {
        self.text(title, (MARGIN, 26), set, RIGHT - MARGIN)?;
        let mut rest = subtitle.chars();
        let subtitle: String =
            rest.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(rest).collect();
        self.text(&subtitle, (MARGIN, 47), NOTE, RIGHT - MARGIN)
    }

    /// A text centred on the height of `at`, shortened to `room` pixels.
    pub fn text(&self, text: &str, at: Point, set: Font, room: i32) -> Result<()> {
        let text = shorten(&clean(text), (f64::from(room) / set.column_width()) as usize);
        let family = if set.monospaced { FontFamily::Monospace } else { FontFamily::SansSerif };
        let weight = if set.bold { FontStyle::Bold } else { FontStyle::Normal };
        // Plotters' SVG backend divides every size by this.
        let font = FontDesc::new(family, set.size * 1.24, weight);
        let style = font.color(&set.colour.rgb()).pos(Pos::new(set.anchor, VPos::Center));
        Ok(self.0.draw(&Text::new(text, at, style))?)
    }

    pub fn line(&self, points: &[Point], colour: Colour, thickness: u32) -> Result<()> {
        Ok(self.0.draw(&PathElement::new(points, colour.rgb().stroke_width(thickness)))?)
    }

    pub fn dashes(&self, points: &[Point], colour: Colour) -> Result<()> {
        let path = DashedPathElement::new(points.to_vec(), 5, 4, colour.rgb().stroke_width(1));
        Ok(self.0.draw(&path)?)
    }

    pub fn area(&self, outline: &[Point], colour: Colour, opacity: f64) -> Result<()> {
        Ok(self.0.draw(&Polygon::new(outline, colour.rgb().mix(opacity)))?)
    }

    pub fn rectangle(&self, corners: [Point; 2], colour: Colour) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new(corners, colour.rgb().filled()))?)
    }

    pub fn dot(&self, at: Point, colour: Colour) -> Result<()> {
        Ok(self.0.draw(&Circle::new(at, 3, colour.rgb().mix(0.6).filled()))?)
    }

    pub fn marker(&self, at: Point, marker: Marker, colour: Colour) -> Result<()> {
        self.shape(at, marker, 5, colour)
    }

    pub fn hollow_marker(&self, at: Point, marker: Marker, colour: Colour) -> Result<()> {
        self.shape(at, marker, 5, colour)?;
        self.shape(at, marker, 3, BACKGROUND)
    }

    fn shape(&self, (x, y): Point, marker: Marker, size: i32, colour: Colour) -> Result<()> {
        let (long, short) = (size + 1, size - 1);
        let outline = match marker {
            Marker::Circle => {
                return Ok(self.0.draw(&Circle::new((x, y), size, colour.rgb().filled()))?);
            }
            Marker::Square => {
                vec![(-short, -short), (short, -short), (short, short), (-short, short)]
            }
            Marker::Diamond => vec![(0, -long), (long, 0), (0, long), (-long, 0)],
            Marker::Up => vec![(0, -long), (long, size), (-long, size)],
            Marker::Down => vec![(0, long), (long, -size), (-long, -size)],
        };
        let outline: Vec<_> = outline.into_iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        self.area(&outline, colour, 1.0)
    }
}
