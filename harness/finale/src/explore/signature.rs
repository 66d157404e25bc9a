//! What makes two failures the same failure.

use serde::{Deserialize, Serialize};

use crate::{
    check::{judge::Judgement, snapshot::Names},
    error::{Check, Culprit, ErrorKind, Failure},
    history::History,
    report::secret_mask,
    secrets::Mask,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Signature {
    pub check: String,
    pub culprit: String,
    pub symptom: String,
}

impl Signature {
    /// For a run whose process ended.
    pub fn of_lost_run(how: String) -> Self {
        Self { check: Check::KeepsRunning.name().into(), culprit: "the run".into(), symptom: how }
    }

    /// For the run's first failure that is no known bug.
    pub fn first(judgement: &Judgement<'_>) -> Option<Self> {
        let (failure, history) = (judgement.failures.first()?, &judgement.run.history);
        let mask = secret_mask(judgement.plan, history);
        Some(match judgement.error() {
            Some(error) => Self {
                check: if error.error_kind == ErrorKind::Input { "bad input" } else { "error" }
                    .into(),
                culprit: String::new(),
                symptom: mask.apply(&error.summary),
            },
            None => Self::of(failure, judgement.unexplained_culprit(failure), history, &mask),
        })
    }

    pub fn is_shown_by(&self, judgement: &Judgement<'_>) -> bool {
        let history = &judgement.run.history;
        let mut alike = judgement.failures.iter().filter(|it| it.check.name() == self.check);
        judgement.error().is_none()
            && alike.any(|failure| {
                let mask = secret_mask(judgement.plan, history);
                let culprits =
                    failure.culprits.iter().filter(|it| mask.apply(&it.symptom) == self.symptom);
                let mut culprits =
                    culprits.map(Some).chain(failure.culprits.is_empty().then_some(None));
                culprits.any(|culprit| Self::of(failure, culprit, history, &mask) == *self)
            })
    }

    fn of(failure: &Failure, culprit: Option<&Culprit>, history: &History, mask: &Mask) -> Self {
        let record = culprit.and_then(|culprit| history.record(culprit.key.as_ref()?));
        let label = record.map(|record| Names::new(history).label(&record.last));
        Self {
            check: failure.check.name().to_owned(),
            culprit: label.or(culprit.map(|culprit| culprit.label.clone())).unwrap_or_default(),
            symptom: culprit.map(|culprit| mask.apply(&culprit.symptom)).unwrap_or_default(),
        }
    }
}
