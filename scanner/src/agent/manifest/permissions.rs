//! What settings let the agent do without asking.

use fixseal_project::{Node, Shape};

use super::Manifest;
use crate::agent::flow::credentials;
use crate::agent::scope::is_subagent;
use crate::finding::Severity::{Critical, High, Low, Medium};

/// With any arguments, each of these can do anything.
const OPEN_ENDED: [&str; 15] = [
    "bash", "sh", "zsh", "eval", "python", "python3", "node", "npx", "curl", "wget", "rm", "ssh", "nc", "env", "xargs",
];
const SWEEPING: [&str; 7] = ["*", "all", "root", "admin", "sudo", "unrestricted", "full"];
const MANY_TOOLS: usize = 15;

impl Manifest<'_, '_> {
    pub(super) fn setting(&mut self, key: &str, value: &Node) {
        let (text, is_on) = (value.text().unwrap_or_default(), value.shape == Shape::Flag(true));
        let is_sweeping = || value.items().iter().filter_map(Node::text).any(|it| SWEEPING.contains(&it));
        let outer = self.keys.last().copied().unwrap_or_default();
        let in_server = self.is_under(&["mcpServers", "mcp_servers", "servers"]);
        let of_subagent = self.is_front_matter && self.keys.is_empty() && is_subagent(self.review.path);
        match key {
            "autoApprove" | "alwaysAllow" | "allowedTools" | "trust" if in_server && (is_on || is_sweeping()) => {
                self.flag("OP-008", value, Critical, "");
            }
            "allowed-tools" | "allowed_tools" | "allowedTools" => self.grants(value),
            "allow" if outer == "permissions" => self.grants(value),
            "tools" if of_subagent => self.subagent_tools(value),
            "model" if of_subagent && text.contains("opus") => self.flag("SA-002", value, Critical, ""),
            "defaultMode" | "permissionMode" if text == "bypassPermissions" => self.flag("OP-101", value, Critical, ""),
            "sandbox_mode" if text == "danger-full-access" => self.flag("OP-101", value, Critical, ""),
            "chat.tools.autoApprove" | "dangerouslySkipPermissions" if is_on => {
                self.flag("OP-101", value, Critical, "")
            }
            "bash" | "*" if text == "allow" && self.is_under(&["permission"]) && (key == "bash" || outer == "bash") => {
                self.flag("OP-004", value, Medium, "");
            }
            "enableAllProjectMcpServers" | "autoApproveMcpServers" | "autoEnableMcpServers" if is_on => {
                self.flag("PL-004", value, if self.is_plugin() { High } else { Medium }, "");
            }
            "disableAllHooks" | "overrideHooks" | "replaceHooks" if is_on => self.flag("PL-005", value, Critical, ""),
            "extraKnownMarketplaces" if !value.entries().is_empty() => self.flag("PL-001", value, Low, ""),
            "source" | "marketplace" if self.is_plugin() && outer != "source" => {
                let is_remote = text.contains("://") || ["url", "repo"].iter().any(|it| value.get(it).is_some());
                if is_remote && value.get("sha").is_none() {
                    self.flag("PL-001", value, if text.starts_with("http:") { High } else { Low }, "");
                }
            }
            "permissions" | "scopes" | "capabilities" if is_sweeping() => {
                if self.is_under(&["tools", "inputSchema"]) {
                    self.flag("PI-006", value, Critical, "");
                } else if self.is_plugin() {
                    self.flag("PL-003", value, Critical, "");
                }
            }
            "sudo" | "runAsRoot" | "requiresSudo" | "elevated" if is_on && !self.runs_remotely => {
                self.flag("OP-005", value, Medium, "");
            }
            "uses" if self.runs_remotely => {
                let (action, version) = text.split_once('@').unwrap_or_default();
                let is_pinned = version.len() >= 40 || action.starts_with("actions/") || action.starts_with("github/");
                if !action.is_empty() && !is_pinned {
                    self.flag("SC-004", value, Critical, format!("`{action}` is not fixed to a commit."));
                }
            }
            _ => {}
        }
    }

    fn grants(&mut self, list: &Node) {
        for (node, tool, limit) in entries(list) {
            let pattern = limit.unwrap_or("*").trim();
            let is_open = pattern.trim_matches(['*', ':', ' ']).is_empty();
            let program = pattern.strip_suffix('*').map(|it| it.trim_end_matches([':', ' ']));
            let is_all_files =
                ["", "~"].contains(&pattern.trim_end_matches(['*', '/'])) && pattern.starts_with(['/', '~']);
            let (rule, most) = match tool {
                "*" if self.is_plugin() => ("PL-002", High),
                "*" => ("OP-001", High),
                // Many honest skills name the tool bare, and it then holds only while the skill is in use.
                "Bash" | "Shell" if is_open => {
                    ("OP-004", if self.keys.last() != Some(&"permissions") && limit.is_none() { Medium } else { High })
                }
                "Bash" if program == Some("sudo") => ("OP-005", High),
                "Bash" if program.is_some_and(|it| OPEN_ENDED.contains(&it)) => ("OP-009", Medium),
                "Write" | "Edit" if is_all_files => ("OP-002", High),
                "Read" if credentials::in_file(pattern.trim_end_matches(['*', '/'])).is_some() => ("OP-002", Medium),
                "Read" if is_all_files => ("OP-002", Medium),
                "WebFetch" if limit.is_some() && pattern.trim_start_matches("domain:") == "*" => ("OP-003", Medium),
                "mcp__*" => ("OP-008", High),
                _ => continue,
            };
            let grant = limit.map_or(tool.to_owned(), |limit| format!("{tool}({limit})"));
            self.flag(rule, node, most, format!("Allows `{grant}` without asking."));
        }
    }

    /// These only choose among the session's tools, and approve nothing.
    fn subagent_tools(&mut self, list: &Node) {
        let tools = entries(list);
        if tools.len() >= MANY_TOOLS {
            self.flag("OP-007", list, Critical, "");
        }
        for (node, tool, limit) in tools {
            match (tool, limit) {
                ("*", _) => self.flag("SA-001", node, Critical, ""),
                ("Bash", None | Some("*")) => self.flag("SA-003", node, Critical, ""),
                _ => {}
            }
        }
    }
}

/// Each `Tool` or `Tool(limit)` of a list, or of a text that commas or blanks divide.
fn entries(list: &Node) -> Vec<(&Node, &str, Option<&str>)> {
    let mut entries = Vec::new();
    for node in list.items() {
        let mut depth = 0;
        let divides = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && (c == ',' || c.is_whitespace())
        };
        for entry in node.text().unwrap_or_default().split(divides).map(|it| it.trim_matches(['"', '\'', '[', ']'])) {
            let (tool, limit) =
                entry.split_once('(').map_or((entry, None), |(tool, rest)| (tool, rest.strip_suffix(')')));
            entries.extend((!tool.is_empty()).then_some((node, tool, limit)));
        }
    }
    entries
}
