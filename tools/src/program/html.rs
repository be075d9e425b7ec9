//! A program's report as an HTML page.

use std::io::{self, Write};

use maud::{Markup, html};

use super::{
    KernelReport, ProgramReport,
    text::{COLUMNS, abbreviate_kernel_name, format_kernel_name},
};
use crate::{
    render::{
        html::{render_banner, render_headline, render_section, render_table, write_page},
        text::{escape_control_characters, format_thousands},
        units::format_time,
    },
    run_report::write_summary,
};

const MAX_BAR_COUNT: usize = 15;
const MAX_NAME_WIDTH: usize = 60;

impl ProgramReport {
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut summary = self.build_summary(usize::MAX);
        let finding_count = format_thousands(self.findings.len() as u64);
        summary.0.splice(
            0..0,
            [
                ("Run", vec![self.format_heading()]),
                ("Findings", vec![finding_count]),
                ("To try", self.list_advice()),
            ],
        );
        let has_failed = self.has_failed()
            || self.outcome.exit_code != 0
            || !self.unsupported.is_empty()
            || self.has_internal_error
            || self.has_option_error;
        let rows: Vec<_> = self.kernels.iter().map(|kernel| self.format_row(kernel)).collect();
        let details: Vec<_> = self.kernels.iter().map(render_kernel).collect::<io::Result<_>>()?;
        let findings =
            html! { @for entry in &self.findings { p {} pre { (entry.describe().join("\n")) } } };
        let body = html! {
            (render_banner(has_failed, html! { (render_headline(&self.format_headline())) (summary.render_table()) }))
            @if !self.findings.is_empty() { (render_section("Findings", findings)) }
            @if let Some(chart) = self.render_time_chart() { (render_section("Modelled time", chart)) }
            @if !rows.is_empty() {
                (render_section("Kernels", render_table(&COLUMNS, &rows)))
                (render_section("Details", html! { @for kernel in details { (kernel) } }))
            }
        };
        write_page(out, &self.outcome.command.join(" "), body)
    }

    /// The first finding, or else the first advice on the costliest kernel.
    fn format_headline(&self) -> String {
        let format_name =
            |mangled: &str| abbreviate_kernel_name(&format_kernel_name(mangled), MAX_NAME_WIDTH);
        if let Some(entry) = self.findings.first() {
            let name = format_name(&entry.kernel);
            return format!("the kernel {name} is at fault: {}", entry.finding.message);
        }
        let Some(kernel) = self.kernels.first() else { return self.format_heading() };
        let cost = match kernel.report.time_us.zip(self.time_us) {
            Some((time, total)) => format!("takes {:.0}% of the time", 100.0 * time / total),
            None => "executes the most instructions".into(),
        };
        let advice = kernel.advice.first().map_or_default(|advice| format!(": {advice}"));
        format!("the kernel {} {cost}{advice}", format_name(&kernel.report.kernel))
    }

    /// A bar for each of the kernels that take the longest. `None` if none was timed.
    fn render_time_chart(&self) -> Option<Markup> {
        const ROW_HEIGHT: usize = 20;
        let max_time = self.kernels.first()?.report.time_us?;
        let bars: Vec<_> = (self.kernels.iter().take(MAX_BAR_COUNT))
            .filter_map(|kernel| Some((&kernel.report.kernel, kernel.report.time_us?)))
            .collect();
        Some(html! {
            svg role="img" width="1000" viewBox={ "0 0 1000 " (bars.len() * ROW_HEIGHT) } {
                title { "The modelled time of each kernel" }
                @for (index, &(name, time)) in bars.iter().enumerate() {
                    @let (y, width) = (index * ROW_HEIGHT, (500.0 * time / max_time).ceil());
                    text.end x="390" y=(y + 14) { (abbreviate_kernel_name(&format_kernel_name(name), MAX_NAME_WIDTH)) }
                    rect.used x="400" y=(y + 3) width=(width) height="14" {}
                    text x=(406.0 + width) y=(y + 14) { (format_time(time)) }
                }
            }
        })
    }
}

fn render_kernel(kernel: &KernelReport) -> io::Result<Markup> {
    let mut text = Vec::new();
    write_summary(&mut text, &kernel.report)?;
    Ok(html! {
        details {
            summary { (escape_control_characters(&kernel.demangled)) }
            ul { @for advice in &kernel.advice { li { (advice) } } }
            p.note {
                "Launches: " (format_thousands(kernel.launch_count)) ". Waves, counts and times are their sums."
                @if kernel.has_mixed_shapes { " The grid, block and occupancy are those of the largest." }
                @if let Some(toolchain) = &kernel.toolchain { " Built by " (toolchain) "." }
            }
            pre { (String::from_utf8_lossy(&text)) }
        }
    })
}
