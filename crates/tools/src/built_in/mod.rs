//! The built-in tools, one file each.

mod ask_user;
mod edit_file;
mod find_files;
mod grep;
mod list_files;
mod patch;
mod read_artifact;
mod read_file;
mod shell;
mod terminal;
mod write_file;

use crate::Tool;

/// The built-in tools, in the order that the prompt shows them.
pub fn built_in() -> Vec<Box<dyn Tool>> {
    vec![
        read_file::tool(),
        list_files::tool(),
        grep::tool(),
        find_files::tool(),
        write_file::tool(),
        edit_file::tool(),
        patch::tool(),
        shell::tool(),
        terminal::tool(),
        ask_user::tool(),
        read_artifact::tool(),
    ]
}
