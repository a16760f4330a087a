//! The TOML forms of lists in `site.toml`. Each is a plain list in the model and in a pack.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{Feature, Gpu, NodeGroup, Partition, PartitionMember, Qos, Resource};
use crate::Memory;

/// How a list of `Item` is written in TOML.
trait TomlShape<'de> {
    type Item: Deserialize<'de>;
    const EXPECTED: &'static str;

    fn from_table<A: MapAccess<'de>>(table: A) -> Result<Vec<Self::Item>, A::Error>;

    fn from_list<A: SeqAccess<'de>>(_: A) -> Result<Vec<Self::Item>, A::Error> {
        Err(de::Error::invalid_type(
            de::Unexpected::Seq,
            &Self::EXPECTED,
        ))
    }
}

struct ShapeVisitor<S>(PhantomData<S>);

impl<'de, S: TomlShape<'de>> Visitor<'de> for ShapeVisitor<S> {
    type Value = Vec<S::Item>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(S::EXPECTED)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        S::from_table(table)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        S::from_list(list)
    }
}

fn deserialize_list<'de, S: TomlShape<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<S::Item>, D::Error> {
    if deserializer.is_human_readable() {
        deserializer.deserialize_any(ShapeVisitor::<S>(PhantomData))
    } else {
        Vec::deserialize(deserializer)
    }
}

pub(crate) fn serialize<T: Serialize, S: Serializer>(
    items: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    items.serialize(serializer)
}

/// `[partitions.gpu]`: the key is the name.
pub(crate) mod named {
    pub(crate) use super::serialize;
    use super::*;

    pub(crate) trait Named {
        fn name_mut(&mut self) -> &mut String;
    }

    macro_rules! named {
        ($($type:ty),+) => {$(
            impl Named for $type {
                fn name_mut(&mut self) -> &mut String {
                    &mut self.name
                }
            }
        )+};
    }
    named!(NodeGroup, Partition, Qos, Feature);

    struct ByName<T>(PhantomData<T>);

    impl<'de, T: Named + Deserialize<'de>> TomlShape<'de> for ByName<T> {
        type Item = T;
        const EXPECTED: &'static str = "tables with a name each, such as [partitions.gpu]";

        fn from_table<A: MapAccess<'de>>(mut table: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::new();
            while let Some((name, mut item)) = table.next_entry::<String, T>()? {
                if !item.name_mut().is_empty() {
                    return Err(de::Error::custom(format!(
                        "`{name}` is named by its heading: remove its `name`"
                    )));
                }
                *item.name_mut() = name;
                items.push(item);
            }
            Ok(items)
        }
    }

    pub(crate) fn deserialize<'de, T: Named + Deserialize<'de>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<T>, D::Error> {
        deserialize_list::<ByName<T>, D>(deserializer)
    }
}

/// `gpus = { … }`, or a list of such tables.
pub(crate) mod one_or_many {
    pub(crate) use super::serialize;
    use super::*;

    impl<'de> TomlShape<'de> for Gpu {
        type Item = Self;
        const EXPECTED: &'static str =
            "a table such as { model = \"A100\", count = 4 }, or a list of them";

        fn from_table<A: MapAccess<'de>>(table: A) -> Result<Vec<Self>, A::Error> {
            Ok(vec![Self::deserialize(
                de::value::MapAccessDeserializer::new(table),
            )?])
        }

        fn from_list<A: SeqAccess<'de>>(list: A) -> Result<Vec<Self>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Gpu>, D::Error> {
        deserialize_list::<Gpu, D>(deserializer)
    }
}

/// `nodes = ["a", "b"]` for whole groups, or `nodes = { a = 4, b = "all" }`.
pub(crate) mod members {
    pub(crate) use super::serialize;
    use super::*;

    struct MemberCount(Option<u32>);

    impl std::str::FromStr for MemberCount {
        type Err = &'static str;

        fn from_str(text: &str) -> Result<Self, Self::Err> {
            if text.eq_ignore_ascii_case("all") {
                return Ok(Self(None));
            }
            text.parse()
                .map(|count| Self(Some(count)))
                .map_err(|_| "expected a number of nodes, or \"all\"")
        }
    }

    impl<'de> Deserialize<'de> for MemberCount {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            crate::serde_text::deserialize_from_str(deserializer)
        }
    }

    impl<'de> TomlShape<'de> for PartitionMember {
        type Item = Self;
        const EXPECTED: &'static str =
            "a list of node groups such as [\"cpu\"], or counts such as { cpu = 4 }";

        fn from_table<A: MapAccess<'de>>(mut table: A) -> Result<Vec<Self>, A::Error> {
            let entries = std::iter::from_fn(|| table.next_entry().transpose());
            entries
                .map(|entry| {
                    entry.map(|(group, MemberCount(count))| Self {
                        group,
                        count,
                        index: 0,
                    })
                })
                .collect()
        }

        fn from_list<A: SeqAccess<'de>>(mut list: A) -> Result<Vec<Self>, A::Error> {
            let names = std::iter::from_fn(|| list.next_element().transpose());
            names
                .map(|name| {
                    name.map(|group| Self {
                        group,
                        count: None,
                        index: 0,
                    })
                })
                .collect()
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<PartitionMember>, D::Error> {
        deserialize_list::<PartitionMember, D>(deserializer)
    }
}

/// `{ cpus = 64, memory = "1T", "gpus:a100" = 4 }`.
pub(crate) mod tres {
    pub(crate) use super::serialize;
    use super::*;

    impl<'de> TomlShape<'de> for Resource {
        type Item = (Self, u64);
        const EXPECTED: &'static str = "amounts such as { cpus = 64, gpus = 4 }";

        fn from_table<A: MapAccess<'de>>(mut table: A) -> Result<Vec<Self::Item>, A::Error> {
            let mut amounts = Vec::new();
            while let Some(key) = table.next_key::<String>()? {
                let (name, kind) = key
                    .split_once(':')
                    .map_or((&*key, None), |(name, kind)| (name, Some(kind)));
                amounts.push(match (name, kind) {
                    ("memory", None) => (Self::Memory, table.next_value::<Memory>()?.mib()),
                    ("cpus", None) => (Self::Cpus, table.next_value()?),
                    ("nodes", None) => (Self::Nodes, table.next_value()?),
                    ("billing", None) => (Self::Billing, table.next_value()?),
                    ("gpus", _) => (Self::Gpus(kind.map(str::to_owned)), table.next_value()?),
                    _ => {
                        return Err(de::Error::unknown_field(
                            &key,
                            &["cpus", "memory", "nodes", "gpus", "gpus:TYPE", "billing"],
                        ));
                    }
                });
            }
            Ok(amounts)
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<(Resource, u64)>, D::Error> {
        deserialize_list::<Resource, D>(deserializer)
    }
}
