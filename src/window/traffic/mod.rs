//! The connected clients, and their requests as they arrive.

mod feed;
mod usage;

use std::cell::{RefCell, RefMut};

use egui::{Frame, Panel, Ui};

use crate::common::control::{ControlRequest, Exchange, Status};
use crate::common::units::{count_of, format_count, format_size};
use crate::window::console::{Console, Location, Scene, Section, SectionInfo, Task};
use crate::window::page::header;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Cells, Column, Icon, Input, Placeholder, Table, Tone, alert, arrow_step, badge, band, from_left,
    from_right, row, rule, segmented, tabs, text,
};
use feed::{ClientRow, TrafficView, update_in_place};

const ROW_HEIGHT: f32 = 26.0;

/// The table of clients has this height however many there are, so that the requests below it stay in place.
const CLIENTS_HEIGHT: f32 = 34.0 + 3.5 * ROW_HEIGHT;

pub const TRAFFIC: &str = "traffic";

#[derive(Default)]
pub struct TrafficSection {
    view: RefCell<TrafficView>,
    list: RefCell<TrafficList>,
}

impl Section for TrafficSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: TRAFFIC, title: "Traffic", icon: Icon::Activity, location: Location::Sandbox }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(console.running_sandbox()?.status.clients.len()).filter(|count| *count > 0)
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        if let Some(running) = scene.console.running_sandbox() {
            let (mut list, view) = (self.list.borrow_mut(), self.view.borrow());
            list.ui(ui, scene, &running.status, &view);
            let is_pointed_at = std::mem::take(&mut list.is_pointing_at_request);
            if is_pointed_at != view.is_pointed_at {
                scene.update(move |console| traffic_mut(console).point_at(is_pointed_at));
            }
        }
    }

    fn update(&self, console: &mut Console) {
        self.view.borrow_mut().poll_while_in_view(console, console.page.section == TRAFFIC);
    }
}

/// Call this only between frames.
fn traffic_mut(console: &Console) -> RefMut<'_, TrafficView> {
    console.section::<TrafficSection>().view.borrow_mut()
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum RequestFilter {
    #[default]
    All,
    /// Hides empty fetches and successful heartbeats, which consumers send all the time.
    WithoutPolling,
    Errors,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tab {
    #[default]
    Requests,
    Map,
    Advice,
}

#[derive(Default)]
pub struct TrafficList {
    tab: Tab,
    words: String,
    shown: RequestFilter,
    /// A copy, so that it stays visible after it has left the list.
    selected: Option<Exchange>,
    /// The clients as they are listed. They keep their places while the pointer is on them.
    clients: Vec<ClientRow>,
    is_pointing_at_request: bool,
}

impl TrafficList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, status: &Status, view: &TrafficView) {
        header::ui(ui, scene, |ui, scene| {
            if self.tab != Tab::Requests {
                if Button::new("Start anew")
                    .icon(Icon::Eraser)
                    .enabled(!view.usage.uses.is_empty())
                    .clicked(ui)
                {
                    let summary = "Forgot what clients have done so far".to_owned();
                    scene.console.send_to_sandbox(ControlRequest::ForgetUsage, summary, Task::default());
                }
                return;
            }
            let (icon, label) = if view.is_paused { (Icon::Play, "Resume") } else { (Icon::Pause, "Pause") };
            if Button::new(label).icon(icon).pressed(view.is_paused).clicked(ui) {
                let is_paused = !view.is_paused;
                scene.update(move |console| traffic_mut(console).pause(is_paused));
            }
            if Button::new("Clear").icon(Icon::Eraser).enabled(!view.exchanges.is_empty()).clicked(ui) {
                self.selected = None;
                scene.update(|console| traffic_mut(console).clear());
            }
        });
        let advice = match view.usage.mistakes.len() {
            0 => "Advice".to_owned(),
            count => format!("Advice ({count})"),
        };
        let options = [(Tab::Requests, "Requests"), (Tab::Map, "Map"), (Tab::Advice, &advice)];
        self.tab = band(ui, 0, |ui| row(ui, 36.0, |ui| tabs(ui, self.tab, &options))).unwrap_or(self.tab);
        rule(ui);
        match self.tab {
            Tab::Requests => self.live_ui(ui, scene, status, view),
            Tab::Map => usage::map_ui(ui, &view.usage),
            Tab::Advice => usage::advice_ui(ui, &view.usage),
        }
    }

    fn live_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, status: &Status, view: &TrafficView) {
        if view.clients.is_empty() && view.exchanges.is_empty() {
            let about = format!(
                "Connect an application to {}. Requests are recorded while this page is open or a fault is set. A refused request is shown with the reason.",
                status.addresses.bootstrap
            );
            Placeholder::new(Icon::Activity, "No traffic yet", &about).show(ui, []);
            return;
        }
        let (area, _) =
            ui.allocate_exact_size(egui::vec2(ui.available_width(), CLIENTS_HEIGHT), egui::Sense::hover());
        if ui.rect_contains_pointer(area) {
            update_in_place(&mut self.clients, &view.clients);
        } else {
            self.clients.clone_from(&view.clients);
        }
        self.clients_ui(&mut ui.new_child(egui::UiBuilder::new().max_rect(area)), status);
        rule(ui);
        band(ui, 8, |ui| row(ui, CONTROL_HEIGHT, |ui| self.toolbar_ui(ui, view)));
        rule(ui);
        if let Some(selected) = &self.selected {
            let panel =
                Panel::bottom("exchange").resizable(false).frame(Frame::new().fill(palette(ui).panel));
            if panel.show(ui, |ui| band(ui, 10, |ui| details_ui(ui, scene.console, selected))).inner {
                self.selected = None;
            }
        }
        self.requests_ui(ui, scene, view);
    }

    fn clients_ui(&mut self, ui: &mut Ui, status: &Status) {
        let clients = &self.clients;
        if clients.is_empty() {
            ui.centered_and_justified(|ui| text::subdued(ui, "No client is connected now."));
            return;
        }
        let columns = [
            Column::wide("Client"),
            Column::wide("Library"),
            Column::wide("Space and key"),
            Column::number("Requests", 90.0),
            Column::number("In", 100.0),
            Column::number("Out", 100.0),
        ];
        let keys = || status.spaces.iter().flat_map(|space| &space.keys).filter(|key| !key.name.is_empty());
        let output = Table::new("clients", &columns, ROW_HEIGHT).show(ui, clients.len(), |index, cells| {
            let ClientRow { id, library, space, key, connections, rates: [requests, bytes_in, bytes_out] } =
                &clients[index];
            let key =
                key.as_ref().map(|user| keys().find(|key| key.user == *user).map_or(user, |key| &key.name));
            cells.cell(|ui| client_ui(ui, id).on_hover_text(count_of(*connections, "connection")));
            cells.cell(|ui| text::subdued(ui, library.as_deref().unwrap_or("Unknown")));
            cells
                .cell(|ui| text::subdued(ui, format!("{space}, {}", key.map_or("no login", String::as_str))));
            if *connections == 0 {
                return cells.cell(|ui| text::subdued(ui, "Gone"));
            }
            cells.cell(|ui| text::body(ui, format!("{}/s", format_count(*requests))));
            cells.cell(|ui| text::body(ui, format!("{}/s", format_size(*bytes_in))));
            cells.cell(|ui| text::body(ui, format!("{}/s", format_size(*bytes_out))));
        });
        if let Some(index) = output.clicked_row {
            self.words = clients[index].id.clone();
        }
    }

    fn toolbar_ui(&mut self, ui: &mut Ui, view: &TrafficView) {
        let width = (ui.available_width() - 410.0).clamp(200.0, 290.0);
        Input::search(ui, "Filter by client, request, topic or error", &mut self.words).width(width).show(ui);
        let options = [
            (RequestFilter::All, "All"),
            (RequestFilter::WithoutPolling, "Without polling"),
            (RequestFilter::Errors, "Errors"),
        ];
        self.shown = segmented(ui, CONTROL_HEIGHT, self.shown, &options).unwrap_or(self.shown);
        from_right(ui, |ui| match &view.held {
            Some(held) => {
                let state = if view.is_paused { "Paused" } else { "Held by the pointer" };
                text::note(ui, format!("{state}, {} waiting", format_count(held.len())));
            }
            None if view.skipped > 0 => {
                text::note(ui, format!("{} arrived too fast to show", format_count(view.skipped)));
            }
            None => {}
        });
    }

    fn is_shown(&self, exchange: &Exchange) -> bool {
        let is_polling = || {
            exchange.request == "Fetch" && exchange.partitions.is_empty()
                || exchange.request.ends_with("Heartbeat")
        };
        let is_wanted = match self.shown {
            RequestFilter::All => true,
            RequestFilter::WithoutPolling => exchange.problem.is_some() || !is_polling(),
            RequestFilter::Errors => exchange.problem.is_some(),
        };
        is_wanted && exchange.matches(&self.words)
    }

    fn requests_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, view: &TrafficView) {
        let rows: Vec<&Exchange> = view.exchanges.iter().filter(|exchange| self.is_shown(exchange)).collect();
        if view.exchanges.is_empty() {
            Placeholder::new(
                Icon::Activity,
                "No requests yet",
                "Requests are recorded while this page is open.",
            )
            .show(ui, []);
            return;
        }
        if rows.is_empty() {
            let about =
                format!("None of the last {} matches the filter.", count_of(view.exchanges.len(), "request"));
            if Placeholder::new(Icon::SearchX, "No request matches", &about)
                .show(ui, [Button::new("Show all")])
                .is_some()
            {
                (self.words, self.shown) = Default::default();
            }
            return;
        }
        let time = format!("Time ({})", scene.console.format_time_as(rows[0].time_ms, "%Z"));
        let columns = [
            Column::fixed(&time, 116.0),
            Column::fixed("Client", (ui.available_width() * 0.13).max(100.0)),
            Column::fixed("Request", (ui.available_width() * 0.17).max(130.0)),
            Column::wide("Details"),
            Column::number("Latency", 72.0),
            Column::fixed("Outcome", (ui.available_width() - 520.0).clamp(150.0, 270.0)).padded(),
        ];
        let current =
            rows.iter().position(|row| self.selected.as_ref().is_some_and(|one| one.number == row.number));
        let stepped = arrow_step(ui, current, rows.len());
        let table = Table { reveal_row: stepped, ..Table::new("requests", &columns, ROW_HEIGHT) };
        let mut area = ui.available_rect_before_wrap();
        area.set_height(area.height().min((rows.len() + 1) as f32 * ROW_HEIGHT + 6.0));
        self.is_pointing_at_request = ui.rect_contains_pointer(area);
        let output = table.show(ui, rows.len(), |index, cells| {
            cells.select(current == Some(index));
            row_ui(cells, scene.console, rows[index]);
        });
        if let Some(index) = output.clicked_row.or(stepped) {
            self.selected = Some(rows[index].clone());
            // Pause, so that the selected row does not scroll away.
            if !view.is_paused {
                scene.update(|console| traffic_mut(console).pause(true));
            }
        }
    }
}

fn client_ui(ui: &mut Ui, id: &str) -> egui::Response {
    if id.is_empty() {
        text::subdued(ui, "No client id")
    } else {
        text::name(ui, id, fonts::body(), palette(ui).text)
    }
}

fn row_ui(cells: &mut Cells<'_, '_, '_>, console: &Console, exchange: &Exchange) {
    cells.cell(|ui| {
        text::styled(
            ui,
            console.format_time_as(exchange.time_ms, "%H:%M:%S%.3f"),
            fonts::mono(),
            palette(ui).subdued,
        )
    });
    cells.cell(|ui| client_ui(ui, &exchange.client_id));
    cells.cell(|ui| text::styled(ui, &exchange.request, fonts::body(), palette(ui).strong));
    cells.cell(|ui| text::body(ui, exchange.about()));
    cells.cell(|ui| text::subdued(ui, exchange.latency()));
    cells.cell(|ui| {
        if !exchange.faults.is_empty() {
            badge(ui, Tone::Warning, "fault");
        }
        if exchange.has_repeats() {
            badge(ui, Tone::Warning, "given twice");
        }
        match &exchange.problem {
            Some(problem) => text::styled(ui, &problem.error, fonts::body(), palette(ui).error)
                .on_hover_text(&problem.explanation),
            None => text::subdued(ui, "OK"),
        }
    });
}

/// Returns whether it was closed.
fn details_ui(ui: &mut Ui, console: &Console, exchange: &Exchange) -> bool {
    let is_closed = row(ui, 22.0, |ui| {
        from_right(ui, |ui| {
            let is_closed = Button::icon_only(Icon::X, "Close the details").small().clicked(ui);
            from_left(ui, |ui| {
                text::strong(ui, &exchange.request);
                let mut facts = vec![
                    console.format_time_as(exchange.time_ms, "%H:%M:%S%.3f %Z"),
                    exchange.client_id.clone(),
                ];
                if !exchange.space.is_empty() {
                    facts.extend((exchange.version >= 0).then(|| format!("version {}", exchange.version)));
                    facts.extend([format!("space {}", exchange.space), exchange.about()]);
                }
                facts.retain(|fact| !fact.is_empty());
                text::subdued(ui, facts.join("  ·  "));
            });
            is_closed
        })
    });
    if exchange.has_repeats() {
        alert(
            ui,
            Tone::Warning,
            "The group had been given some of these records before, so its application may process them twice.",
        );
    }
    for fault in &exchange.faults {
        alert(ui, Tone::Warning, &format!("Affected by a fault: {fault}"));
    }
    match &exchange.problem {
        Some(problem) => alert(ui, Tone::Error, &format!("{}: {}", problem.error, problem.explanation)),
        None => {
            text::body(ui, format!("Answered without an error after {}.", exchange.latency()));
        }
    }
    is_closed
}
