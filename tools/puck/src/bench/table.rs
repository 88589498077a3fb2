//! The results as text.

use super::Results;

pub fn render(results: &Results) -> String {
    let Results { device, driver, samples, .. } = results;
    let mut text = format!("{device} ({driver}), medians of {samples}\n\nTranslation\n");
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
    text += &table(["input", "shader", "instructions", "SPIR-V words", "µs", "µs each"], rows);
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
    text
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
