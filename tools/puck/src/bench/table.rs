//! The results as text.

use super::Results;

pub fn render(results: &Results) -> String {
    let Results { device, driver, samples, .. } = results;
    let mut text = format!("{device} ({driver}), medians of {samples}\n");
    let rows = results.translation.iter().map(|row| {
        [
            row.input.clone(),
            format!("{} {}", row.stage, row.address),
            row.guest_instructions.to_string(),
            row.spirv_words.to_string(),
            format!("{:.1}", row.microseconds),
            format!("{:.2}", row.microseconds / f64::from(row.guest_instructions.max(1))),
        ]
    });
    if !results.translation.is_empty() {
        text += "\nTranslation\n";
        text += &table(["input", "shader", "instructions", "SPIR-V words", "µs", "µs each"], rows);
    }
    if let Some(mean) = results.geometric_mean {
        let rows = results.gpu.iter().map(|row| {
            [
                row.input.clone(),
                row.workgroups.map(|count| count.to_string()).join("x"),
                row.puck_words.to_string(),
                row.native_words.to_string(),
                format!("{:.1}", row.puck_microseconds),
                format!("{:.1}", row.native_microseconds),
                format!("{:.2}", row.ratio),
            ]
        });
        text += "\nGPU time\n";
        text += &table(
            ["input", "workgroups", "Puck words", "native words", "Puck µs", "native µs", "ratio"],
            rows,
        );
        text += &format!("\nGeometric mean of each scene's largest dispatch: {mean:.2}x native\n");
    }
    if !results.longest_draws.is_empty() {
        let rows = results.longest_draws.iter().map(|row| {
            let [puck, native] =
                [row.puck_microseconds, row.native_microseconds].map(|it| format!("{it:.1}"));
            [row.input.clone(), row.guest.to_string(), puck, native, format!("{:.2}", row.ratio)]
        });
        text += "\nGPU time of the longest draw\n";
        text += &table(["input", "guest", "Puck µs", "native µs", "ratio"], rows);
    }
    if !results.tiling.is_empty() {
        text += "\nTiling, in GB/s read and written\n";
        let titles = ["layout", "guest", "bytes", "copy", "detile", "of copy", "tile", "of copy"];
        text += &table(titles, results.tiling.iter().map(tiling_row));
    }
    if !results.draws.is_empty() {
        text += "\nCPU time of a draw\n";
        let titles = ["user data", "new pipeline", "Puck ns", "native ns", "ratio"];
        text += &table(titles, results.draws.iter().map(draw_row));
    }
    text
}

fn draw_row(row: &super::draws::Row) -> [String; 5] {
    let (puck, native) = (row.puck_nanoseconds, row.native_nanoseconds);
    [
        "64 bytes".to_owned(),
        row.pipeline_changes.to_owned(),
        format!("{puck:.0}"),
        format!("{native:.0}"),
        format!("{:.2}", puck / native),
    ]
}

fn tiling_row(row: &super::tiling::Row) -> [String; 8] {
    let share = |rate: f64| format!("{:.0}%", 100.0 * rate / row.copy_gigabytes_per_second);
    [
        row.layout.to_owned(),
        row.guest.to_string(),
        row.element_bytes.to_string(),
        format!("{:.1}", row.copy_gigabytes_per_second),
        format!("{:.1}", row.detile_gigabytes_per_second),
        share(row.detile_gigabytes_per_second),
        format!("{:.1}", row.tile_gigabytes_per_second),
        share(row.tile_gigabytes_per_second),
    ]
}

/// Lines up two columns of names and then columns of numbers.
fn table<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(titles.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let cell = |(column, (text, width)): (usize, (&String, usize))| {
        if column < 2 { format!("  {text:<width$}") } else { format!("  {text:>width$}") }
    };
    rows.iter().map(|row| row.iter().zip(widths).enumerate().map(cell).collect::<String>() + "\n").collect()
}
