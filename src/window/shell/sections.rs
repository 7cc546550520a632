//! The one list of sections, in the order of the tabs, the menus and each group of the sidebar.

use crate::window::acls::{AclsSection, CheckSection};
use crate::window::brokers::BrokersSection;
use crate::window::cluster_file::ClusterFileSection;
use crate::window::configs::{BrokerConfigsSection, ConfigsSection};
use crate::window::connectors::{ConnectSection, ConnectorSection};
use crate::window::console::Section;
use crate::window::copy::CopySection;
use crate::window::faults::FaultsSection;
use crate::window::groups::{ConsumersSection, GroupSection, GroupsSection};
use crate::window::health::HealthSection;
use crate::window::history::HistorySection;
use crate::window::keys::KeysSection;
use crate::window::masking::MaskingSection;
use crate::window::messages::MessagesSection;
use crate::window::moves::MovesSection;
use crate::window::partitions::PartitionsSection;
use crate::window::quotas::QuotasSection;
use crate::window::schemas::SchemasSection;
use crate::window::snapshots::SnapshotsSection;
use crate::window::stats::StatsSection;
use crate::window::topics::TopicsSection;
use crate::window::trace::TraceSection;
use crate::window::traffic::TrafficSection;
use crate::window::users::UsersSection;

pub fn all_sections() -> Vec<Box<dyn Section>> {
    vec![
        Box::new(HealthSection::default()),
        Box::new(TopicsSection::default()),
        Box::new(MessagesSection::default()),
        Box::new(PartitionsSection::default()),
        Box::new(ConfigsSection::default()),
        Box::new(ConsumersSection::default()),
        Box::new(StatsSection::default()),
        Box::new(CopySection),
        Box::new(MaskingSection),
        Box::new(GroupsSection::default()),
        Box::new(GroupSection::default()),
        Box::new(BrokersSection::default()),
        Box::new(MovesSection::default()),
        Box::new(BrokerConfigsSection::Broker),
        Box::new(BrokerConfigsSection::ClusterDefault),
        Box::new(BrokerConfigsSection::Loggers),
        Box::new(SchemasSection::default()),
        Box::new(AclsSection::default()),
        Box::new(UsersSection::default()),
        Box::new(QuotasSection::default()),
        Box::new(CheckSection::default()),
        Box::new(HistorySection::default()),
        Box::new(TraceSection::default()),
        Box::new(ConnectSection::default()),
        Box::new(ConnectorSection::default()),
        Box::new(ClusterFileSection),
        Box::new(KeysSection::default()),
        Box::new(TrafficSection::default()),
        Box::new(FaultsSection),
        Box::new(SnapshotsSection),
    ]
}

#[test]
fn every_page_that_a_release_has_saved_still_has_a_section_of_its_own() {
    let ids = Vec::from_iter(all_sections().iter().map(|section| section.info().id));
    let saved = "topics messages partitions config consumers groups group brokers schemas acls history keys traffic faults snapshots";
    for id in saved.split(' ').chain(ids.iter().copied()) {
        assert_eq!(ids.iter().filter(|known| **known == id).count(), 1, "{id}");
    }
}
