//! Seeded histories at two sites. After every step, each summary and their merge must answer byte
//! for byte as a fresh query of the rows that a plain model says should count.

use std::collections::BTreeMap;
use std::fs;

use partwise::summaries::{Duplicates, Event, Restore};
use partwise::{Options, Progress, Thresholds};

use super::{Site, assert_says, over};
use crate::random::dice::Dice;
use crate::random::seeds;

const STEPS: usize = 20;

const SAVED: &str = "SELECT day, region, count(*), var_samp(ms), min(ms), max(ms), median(ms),
    arg_max(id, id % 7), count(DISTINCT visitor), approx_count_distinct(visitor), corr(id, ms),
    approx_count_of(ms, 7), sum(ms) FILTER (WHERE ms > 20) FROM {t} WHERE id % 11 > 0 GROUP BY ALL";
const ROLL_UP: &str = "SELECT upper(region), sum(ms), avg(ms), quantile_disc(ms, 0.9), max(day),
    mode(visitor), count(ms) FILTER (WHERE day < '2026-03-03'), approx_count_distinct(visitor)
    FROM {t} WHERE id % 11 > 0 AND day >= '2026-03-02' GROUP BY ALL";

/// One file as the model sees it.
#[derive(Clone)]
struct Delivery {
    /// `None` once it has expired.
    name: Option<String>,
    last_name: String,
    has_visitors: bool,
    text: String,
    /// The rest of a half-written line.
    unwritten: String,
    /// Whether the other site has it too, so that it no longer changes.
    is_shared: bool,
}

impl Delivery {
    /// The text without a last line that lacks some of its cells.
    fn readable(&self) -> &str {
        match self.unwritten.contains(',') {
            true => &self.text[..=self.text.rfind('\n').unwrap()],
            false => &self.text,
        }
    }
}

struct History {
    dice: Dice,
    sites: [Site; 2],
    /// What each site counts, by a number that is the same at both.
    counted: [BTreeMap<usize, Delivery>; 2],
    serial: usize,
    log: Vec<String>,
}

impl History {
    fn next(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    fn rows(&mut self, count: usize, has_visitors: bool) -> String {
        let has_floats = self.dice.one_in(8);
        let row = |_| {
            let (id, dice) = (self.next(), &mut self.dice);
            let (day, region) = (
                1 + dice.below(4),
                dice.pick(&["eu", "us", "", "a long name of a region"]),
            );
            let visitor = format!("v{},", dice.below(9));
            let ms = match dice.below(40) {
                0 => String::new(),
                ms if has_floats => format!("{ms}.{}", dice.below(100)),
                ms => ms.to_string(),
            };
            let visitor = if has_visitors { &visitor } else { "" };
            format!("{id},2026-03-0{day},{region},{visitor}{ms}\n")
        };
        (0..count).map(row).collect()
    }

    fn delivery(&mut self, name: String, is_first: bool) -> Delivery {
        let has_visitors = is_first || !self.dice.one_in(5);
        let visitor = if has_visitors { "visitor," } else { "" };
        let count = if self.dice.one_in(6) {
            200
        } else {
            2 + self.dice.below(6)
        };
        Delivery {
            text: format!(
                "id,day,region,{visitor}ms\n{}",
                self.rows(count, has_visitors)
            ),
            last_name: name.clone(),
            name: Some(name),
            has_visitors,
            unwritten: String::new(),
            is_shared: false,
        }
    }

    fn add(&mut self, site: usize, is_first: bool) {
        let number = self.next();
        // The sites use the same names for different files.
        let mut names = (0..).map(|number| format!("f{number}.csv"));
        let is_used = |name: &String| self.log.contains(&format!("{site} add {name}"));
        let name = names.find(|name| !is_used(name)).unwrap();
        let delivery = self.delivery(name.clone(), is_first);
        self.sites[site].write(&name, &delivery.text);
        self.log.push(format!("{site} add {name}"));
        self.counted[site].insert(number, delivery);
    }

    fn append(&mut self, site: usize, file: &mut Delivery, name: &str) {
        let count = 1 + self.dice.below(3);
        let mut more = std::mem::take(&mut file.unwritten) + &self.rows(count, file.has_visitors);
        let cut = more.len() - self.dice.below(12);
        if self.dice.one_in(2) && !more[..cut].ends_with('.') {
            file.unwritten = more.split_off(cut);
        }
        self.sites[site].append(name, &more);
        file.text += &more;
    }

    fn rename(&mut self, site: usize, file: &mut Delivery, name: &str, compress: bool) {
        file.last_name = format!(
            "moved{}.csv{}",
            self.next(),
            if compress { ".gz" } else { "" }
        );
        match compress {
            true => self.sites[site].compress(name, &file.last_name),
            false => self.sites[site].rename(name, &file.last_name),
        }
        file.name = Some(file.last_name.clone());
    }

    /// Does one thing to the file `number`, which the site's summary has as it is.
    fn change(&mut self, at: usize, number: usize) {
        let mut file = self.counted[at][&number].clone();
        let Some(name) = file.name.clone() else {
            if !file.is_shared {
                self.log.push(format!("{at} forget {}", file.last_name));
                let site = &self.sites[at];
                site.session
                    .forget(site.summary(), &[site.name(&file.last_name)])
                    .unwrap();
                self.counted[at].remove(&number);
            }
            return;
        };
        let is_fixed = file.is_shared || name.ends_with(".gz");
        let action = match self.dice.pick(&ACTIONS) {
            _ if is_fixed => Action::Expire,
            Action::Compress | Action::Share | Action::Redeliver if !file.unwritten.is_empty() => {
                Action::Append
            }
            action => action,
        };
        self.log.push(format!("{at} {action:?} {name}"));
        match action {
            Action::Append => self.append(at, &mut file, &name),
            Action::Rename | Action::Compress => {
                self.rename(at, &mut file, &name, action == Action::Compress);
            }
            Action::Rotate => {
                self.append(at, &mut file, &name);
                self.rename(at, &mut file, &name, false);
                let (number, new) = (self.next(), self.delivery(name.clone(), false));
                self.sites[at].write(&name, &new.text);
                self.counted[at].insert(number, new);
            }
            Action::Rewrite => {
                file = self.delivery(name.clone(), false);
                self.sites[at].write(&name, &file.text);
            }
            Action::RewriteAndRestore => {
                let (wrong, site) = (self.delivery(name.clone(), false), &self.sites[at]);
                site.write(&name, &wrong.text);
                site.refresh();
                site.session
                    .restore(site.summary(), &[site.name(&name)], Restore::Instead)
                    .unwrap();
                site.session.compact(site.summary()).unwrap();
                assert!(!site.refresh().contains("replaced"));
                site.remove(&name);
                file.name = None;
            }
            Action::Expire => {
                self.sites[at].remove(&name);
                file.name = None;
            }
            Action::Redeliver => {
                let (copy, site) = (format!("copy{}.csv", self.next()), &self.sites[at]);
                site.write(&copy, &file.text);
                assert_says(&site.refusal(), &[&copy, &name, "--duplicates"]);
                assert_eq!(
                    site.try_refresh(Duplicates::Skip)
                        .unwrap()
                        .count(Event::Skipped),
                    1
                );
                site.remove(&copy);
            }
            Action::Share => {
                file.is_shared = true;
                file.last_name = format!("shared/{number}/{name}");
                self.sites[1 - at].write(&file.last_name, &file.text);
                let name = Some(file.last_name.clone());
                self.counted[1 - at].insert(
                    number,
                    Delivery {
                        name,
                        ..file.clone()
                    },
                );
                self.sites[1 - at].refresh();
            }
        }
        self.counted[at].insert(number, file);
    }

    fn step(&mut self) {
        let site = self.dice.below(2);
        // The first file stays, so that every column does.
        let mut numbers: Vec<_> = self.counted[site].keys().copied().collect();
        numbers.retain(|number| self.counted[site][number].last_name != "f0.csv");
        for _ in 0..=self.dice.below(2) {
            match numbers.is_empty() || self.dice.one_in(4) {
                true => self.add(site, false),
                false => {
                    let number = numbers.swap_remove(self.dice.below(numbers.len()));
                    self.change(site, number);
                }
            }
        }
        self.log.push(self.sites[site].refresh());
        self.check(&self.sites[site], &self.counted[site]);
    }

    fn check(&self, site: &Site, counted: &BTreeMap<usize, Delivery>) {
        let truth = tempfile::tempdir().unwrap();
        for (number, file) in counted {
            fs::write(truth.path().join(format!("{number}.csv")), file.readable()).unwrap();
        }
        for sql in [SAVED, ROLL_UP] {
            let fresh = site.csv(&over(sql, truth.path())).unwrap();
            assert_eq!(site.try_saved(sql).unwrap(), fresh, "{:#?}", self.log);
        }
    }

    fn check_merge(&self) {
        let all = Site::new(SAVED);
        let [a, b] = [0, 1].map(|site| self.sites[site].summary());
        let merged = (all.session).merge(
            &[&a, &b, &a],
            all.summary(),
            Duplicates::Stop,
            &Progress::default(),
        );
        merged.unwrap_or_else(|error| panic!("{error} {:#?}", self.log));
        self.check(
            &all,
            &self
                .counted
                .iter()
                .flatten()
                .map(|(at, it)| (*at, it.clone()))
                .collect(),
        );
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Append,
    Rename,
    Compress,
    Rotate,
    Rewrite,
    RewriteAndRestore,
    Expire,
    Redeliver,
    Share,
}

const ACTIONS: [Action; 12] = {
    use Action::*;
    [
        Append,
        Append,
        Append,
        Rename,
        Compress,
        Rotate,
        Rewrite,
        Rewrite,
        RewriteAndRestore,
        Expire,
        Redeliver,
        Share,
    ]
};

#[test]
fn every_history_answers_as_a_fresh_query() {
    for seed in seeds().step_by(3) {
        let mut options = Options::default();
        if seed % 4 == 3 {
            options.engine.thresholds = Thresholds::TINY;
            options.source.csv.split_bytes = 1000;
        }
        let mut history = History {
            dice: Dice::new(seed),
            sites: [(); 2].map(|()| Site::with_options(SAVED, options.clone())),
            counted: Default::default(),
            serial: 0,
            log: vec![format!("seed {seed}")],
        };
        for site in 0..2 {
            history.add(site, true);
            history.sites[site].refresh();
        }
        for step in 1..=STEPS {
            history.step();
            if step % 10 == 0 {
                history.check_merge();
            }
        }
    }
}
