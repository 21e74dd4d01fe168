//! The working folder, and what is unpacked into folders.

use super::Shell;
use crate::agent::flow::Value;
use crate::paths::normalize;

const MAX_FOLDER_BYTES: usize = 4096;

impl Shell<'_, '_> {
    pub(super) fn change_folder(&mut self, target: &str) {
        let is_known = |it: &String| it.starts_with(['/', '~']) && !it.contains('‹') && it.len() < MAX_FOLDER_BYTES;
        self.folder = Some(self.located(target)).filter(is_known);
    }

    /// The path from the root or the home folder, if the working folder is known.
    pub(super) fn located(&self, path: &str) -> String {
        let is_relative = !path.is_empty() && !path.starts_with(['/', '~', '‹', '-', '$', '\\']) && !path.contains(':');
        match self.folder.as_ref().filter(|_| is_relative) {
            Some(folder) if folder.starts_with('/') => format!("/{}", normalize(&format!("{folder}/{path}"))),
            Some(folder) => normalize(&format!("{folder}/{path}")),
            None => path.to_owned(),
        }
    }

    /// The command as signs are matched against it. What it deletes is spelled out in full.
    pub(super) fn command_line(&self, name: &str, arguments: &[Value]) -> String {
        arguments.iter().enumerate().fold(name.to_owned(), |line, (index, word)| {
            let is_path = ["rm", "remove-item"].contains(&name) || (name == "find" && index == 0);
            if is_path { line + " " + &self.located(&word.text) } else { line + " " + &word.text }
        })
    }

    pub(super) fn unpack(&mut self, arguments: &[Value], input: &Value) -> Value {
        let saved = || arguments.iter().find_map(|it| self.disk.peek(&it.text)?.download);
        if let Some(download) = input.download.clone().or_else(saved) {
            let names_folder = |it: &Value| ["-C", "-d", "--directory", "-DestinationPath"].contains(&it.text.as_str());
            let apart = arguments.windows(2).find(|pair| names_folder(&pair[0])).map(|pair| pair[1].text.as_str());
            let joined = || arguments.iter().find_map(|it| it.text.strip_prefix("--directory="));
            let folder = self.located(apart.or_else(joined).unwrap_or("."));
            self.disk.unpack(&folder, download);
        }
        Value::unknown()
    }
}
