//! Draws time against objects.

use std::path::Path;

use finale_benches::Result;
use plotters::prelude::*;

pub(crate) fn draw(path: &Path, lines: &[(String, Vec<(f64, f64)>)]) -> Result {
    let area = SVGBackend::new(path, (720, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(24)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d((1e3..1e5).log_scale(), (1e-3..30.0).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(3)
        .x_label_formatter(&|objects: &f64| format!("{objects:.0}"))
        .y_label_formatter(&|seconds: &f64| format!("{}", (seconds * 1e3).round() / 1e3))
        .label_style(("sans-serif", 16))
        .x_desc("Objects")
        .y_desc("Seconds")
        .draw()?;
    let colours = [0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0x000000, 0x999999];
    for ((name, points), colour) in lines.iter().zip(colours) {
        let [_, red, green, blue] = u32::to_be_bytes(colour);
        let style = RGBColor(red, green, blue).stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points.iter().copied(), style))?;
        series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerRight)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}
