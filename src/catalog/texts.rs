//! A schema repeats few names, types and collations many times, so each is stored once.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashSet;

#[derive(Default)]
pub struct Texts {
    texts: HashSet<ArcStr>,
    lists: HashSet<Arc<[String]>>,
}

impl Texts {
    pub fn share(&mut self, text: &str) -> ArcStr {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = ArcStr::from(text);
            self.texts.insert(text.clone());
            text
        })
    }

    pub fn share_list(&mut self, list: Vec<String>) -> Arc<[String]> {
        self.lists.get(list.as_slice()).cloned().unwrap_or_else(|| {
            let list = Arc::<[String]>::from(list);
            self.lists.insert(Arc::clone(&list));
            list
        })
    }
}
