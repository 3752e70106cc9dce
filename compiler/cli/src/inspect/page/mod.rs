//! The report as one web page, with no script and nothing to fetch. `html!` escapes all that it is given.

mod arena;
mod costs;
mod plot;
mod tables;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tensorlet::KernelSet;
use tensorlet_cli::budgets::Budgets;
use tensorlet_cli::escape;
use tensorlet_cli::text::grouped;
use tensorlet_compiler::Block;

use self::plot::{Family, Unit};
use super::report::Report;

pub struct Page<'a> {
    /// The model's file name.
    pub name: &'a str,
    pub kernels: KernelSet,
    pub budgets: &'a Budgets,
    pub report: &'a Report<'a>,
    pub blocks: &'a [Block],
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let (name, report) = (escape::line(self.name), self.report);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (name) " · Tensorlet" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header {
                        p.brand { "Tensorlet " (env!("CARGO_PKG_VERSION")) }
                        h1 { (name) }
                        p { "Planned for " (self.kernels.cores()) ", with the " b { (self.kernels) } " kernels." }
                    }
                    (self.totals())
                    (section("Inputs and outputs", "A quantised value q stands for scale × (q − zero point).", tables::ports(report)))
                    (section(
                        "The arena over time",
                        "Each box is a tensor, in the colour of the layer that writes it: its height is its bytes, and its \
                         width its life. Boxes overlap where a layer writes over input that it has finished with.",
                        html! { (self.legend(true)) (arena::chart(self)) },
                    ))
                    (section(
                        "The cost of each layer",
                        "Point at a bar for its figure, or click it for the layer's row.",
                        html! { (self.legend(false)) (costs::charts(report)) },
                    ))
                    (section(
                        "Layers",
                        "# is the operator's index in the model file. Weights that layers share count for the first.",
                        tables::layers(report),
                    ))
                }
            }
        };
        page.into_string()
    }

    fn totals(&self) -> Markup {
        let report = self.report;
        html! {
            div.totals {
                (memory("RAM", report.ram_bytes, &report.ram_parts(), self.budgets.ram))
                (memory("Flash", report.flash_bytes, &report.flash_parts(), self.budgets.flash))
                div.total {
                    h2 { "Work" }
                    p.figure { (Unit::Count.short(report.macs)) " MACs" }
                    p { (grouped(report.macs)) " multiply-adds in " (grouped(report.layers.len())) " layer" @if report.layers.len() != 1 { "s" } }
                }
            }
        }
    }

    fn legend(&self, of_arena: bool) -> Markup {
        let is_drawn = |family: Family| match family {
            Family::Input => of_arena,
            Family::Scratch => of_arena && self.blocks.iter().any(|block| block.is_scratch),
            _ => self.report.layers.iter().any(|layer| Family::of(layer) == family),
        };
        html! {
            ul.legend {
                @for family in Family::ALL.into_iter().filter(|&family| is_drawn(family)) {
                    li { span.swatch.(family.class()) {} (family.label()) }
                }
            }
        }
    }
}

fn section(title: &str, help: &str, content: Markup) -> Markup {
    html! { section { h2 { (title) } p { (help) } div.wide { (content) } } }
}

fn memory(title: &str, bytes: usize, parts: &str, budget: Option<usize>) -> Markup {
    let short = |bytes: usize| Unit::Bytes.short(bytes as u64);
    html! {
        div.total.over[budget.is_some_and(|budget| bytes > budget)] {
            h2 { (title) }
            p.figure { (short(bytes)) }
            p { (grouped(bytes)) " bytes: " (parts) }
            @if let Some(budget) = budget {
                (plot::meter(bytes as u64, budget as u64))
                p.verdict {
                    (short(bytes.abs_diff(budget))) @if bytes > budget { " over" } @else { " under" }
                    " the budget of " (short(budget))
                }
            }
        }
    }
}
