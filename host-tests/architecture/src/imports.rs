//! Finds a crate's files, and which of them each one imports from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// A path from the crate's root, such as `["op", "pool"]`.
pub(crate) type ItemPath = Vec<String>;

/// The names already looked for, and in which module, since `use` items can lead in a circle.
type Asked = BTreeSet<(ItemPath, String)>;

/// The modules of one crate, less those that only its tests have.
#[derive(Default)]
pub struct Crate {
    pub(crate) modules: BTreeMap<ItemPath, Module>,
}

#[derive(Default)]
pub(crate) struct Module {
    /// From the folder of the crate's root.
    pub(crate) file: PathBuf,
    pub(crate) text: String,
    /// The names of its own items.
    defined: BTreeSet<String>,
    /// Each name that a `use` brings in, or `*`, with its path as written.
    brought: Vec<(String, ItemPath)>,
    /// The paths that its code relies on, as written. A re-export relies on nothing.
    pub(crate) used: BTreeSet<ItemPath>,
}

impl Crate {
    /// Reads `root`, which is a `lib.rs` or a `main.rs`, and the files that it declares.
    ///
    /// # Errors
    /// If a file is missing or is not Rust.
    pub fn read(root: &Path) -> Result<Self> {
        let mut this = Self::default();
        let (folder, name) = root.parent().zip(root.file_name()).context("the root is not a file")?;
        this.read_file(folder, name.as_ref(), &[])?;
        Ok(this)
    }

    fn read_file(&mut self, root: &Path, file: &Path, path: &[String]) -> Result<()> {
        let text = std::fs::read_to_string(root.join(file)).with_context(|| file.display().to_string())?;
        let items = syn::parse_file(&text).with_context(|| file.display().to_string())?.items;
        self.read_items(root, Module { file: file.into(), text, ..Module::default() }, path, &items)
    }

    fn read_items(&mut self, root: &Path, mut module: Module, path: &[String], items: &[Item]) -> Result<()> {
        for item in items {
            match item {
                Item::Mod(child) if child.attrs.iter().any(puts_outside) => {}
                Item::Mod(child) => {
                    let path = [path, &[child.ident.to_string()]].concat();
                    if let Some((_, items)) = &child.content {
                        self.read_items(
                            root,
                            Module { file: module.file.clone(), ..Module::default() },
                            &path,
                            items,
                        )?;
                    } else {
                        let stem: PathBuf = path.iter().collect();
                        let flat = stem.with_extension("rs");
                        self.read_file(
                            root,
                            &if root.join(&flat).exists() { flat } else { stem.join("mod.rs") },
                            &path,
                        )?;
                    }
                }
                Item::Use(import) => {
                    let names = flatten(&import.tree, &[]);
                    if matches!(import.vis, Visibility::Inherited) {
                        module.used.extend(names.iter().map(|(_, path)| path.clone()));
                    }
                    module.brought.extend(names);
                }
                _ => {
                    module.defined.extend(name_of(item));
                    collect_paths(item.to_token_stream(), &mut module.used);
                }
            }
        }
        self.modules.insert(path.to_vec(), module);
        Ok(())
    }

    /// The modules that `path`, as written in the module `from`, leads through: from the one that it names to the one
    /// that defines the item. There are none if the path leaves the crate.
    pub(crate) fn follow(&self, from: &[String], path: &[String]) -> Vec<ItemPath> {
        self.follow_unless_seen(from, path, &mut BTreeSet::new())
    }

    fn follow_unless_seen(&self, from: &[String], path: &[String], seen: &mut Asked) -> Vec<ItemPath> {
        let mut at = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" | "*" => {}
                _ if self.modules.contains_key(&child) => at = child,
                _ => {
                    let onward = self.find(&at, &path[index..], seen);
                    // A first name that is not found is another crate's, or a type parameter.
                    return if index == 0 && onward.is_empty() {
                        onward
                    } else {
                        [vec![at], onward].concat()
                    };
                }
            }
        }
        vec![at]
    }

    /// Where the `use` items of the module `at` lead for `path`.
    fn find(&self, at: &[String], path: &[String], seen: &mut Asked) -> Vec<ItemPath> {
        let module = &self.modules[at];
        if module.defined.contains(&path[0]) {
            return vec![at.to_vec()];
        }
        if !seen.insert((at.to_vec(), path[0].clone())) {
            return Vec::new();
        }
        if let Some((_, source)) = module.brought.iter().find(|(name, _)| *name == path[0]) {
            return self.follow_unless_seen(at, &[source, &path[1..]].concat(), seen);
        }
        let globs = module.brought.iter().filter(|(name, _)| name == "*");
        globs
            .map(|(_, source)| {
                self.follow_unless_seen(at, &[&source[..source.len() - 1], path].concat(), seen)
            })
            .find(|hops| hops.last().is_some_and(|last| self.modules[last].defined.contains(&path[0])))
            .unwrap_or_default()
    }
}

/// Whether a module with this attribute is only for tests, or is borrowed from another crate.
fn puts_outside(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("path")
        || attribute.path().is_ident("cfg")
            && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}

/// Each name that a `use` brings in, with its path.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, ItemPath)> {
    let extended = |name: &dyn ToString| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(it) => flatten(&it.tree, &extended(&it.ident)),
        UseTree::Name(it) if it.ident == "self" => {
            prefix.last().map(|name| (name.clone(), prefix.to_vec())).into_iter().collect()
        }
        UseTree::Name(it) => vec![(it.ident.to_string(), extended(&it.ident))],
        UseTree::Rename(it) => vec![(it.rename.to_string(), extended(&it.ident))],
        UseTree::Glob(_) => vec![("*".to_owned(), extended(&"*"))],
        UseTree::Group(it) => it.items.iter().flat_map(|tree| flatten(tree, prefix)).collect(),
    }
}

/// Adds each `a::b` among `tokens`, and `a::{b, c}` as two. Tokens, unlike a syntax tree, show what macros hold.
fn collect_paths(tokens: TokenStream, paths: &mut BTreeSet<ItemPath>) {
    let (mut path, mut colons) = (ItemPath::new(), 0);
    for token in tokens.into_iter().map(Some).chain([None]) {
        match &token {
            Some(TokenTree::Punct(mark)) if mark.as_char() == ':' => {
                colons += 1;
                continue;
            }
            Some(TokenTree::Ident(name)) if colons == 2 && !path.is_empty() => path.push(name.to_string()),
            Some(TokenTree::Group(group))
                if colons == 2
                    && let Ok(tree) = syn::parse2(group.to_token_stream()) =>
            {
                paths.extend(flatten(&tree, &std::mem::take(&mut path)).into_iter().map(|(_, path)| path));
            }
            _ => {
                paths.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                match token {
                    Some(TokenTree::Ident(name)) => path.push(name.to_string()),
                    Some(TokenTree::Group(group)) => collect_paths(group.stream(), paths),
                    _ => {}
                }
            }
        }
        colons = 0;
    }
}
