//! Lays out a tree of text, for a run's report and for `explain`.

pub(crate) struct Tree {
    pub text: String,
    pub children: Vec<Tree>,
}

#[derive(Clone, Copy)]
pub(crate) enum Style {
    /// Two spaces a level.
    Indented,
    /// With connecting lines, as `tree` draws them.
    Connected,
}

impl Tree {
    pub fn leaf(text: String) -> Self {
        Self { text, children: Vec::new() }
    }

    pub fn lines(&self, style: Style) -> Vec<String> {
        let mut lines = vec![self.text.clone()];
        self.write_children(style, "", &mut lines);
        lines
    }

    fn write_children(&self, style: Style, indent: &str, lines: &mut Vec<String>) {
        for (position, child) in self.children.iter().enumerate() {
            let (joint, rail) = match style {
                Style::Indented => ("  ", "  "),
                Style::Connected if position + 1 == self.children.len() => ("└─ ", "   "),
                Style::Connected => ("├─ ", "│  "),
            };
            lines.push(format!("{indent}{joint}{}", child.text.replace('\n', " ")));
            child.write_children(style, &format!("{indent}{rail}"), lines);
        }
    }
}
