//! Indexing, assignment and deletion as jq does them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use jaq_core::ValT as _;
use jaq_json::{Error, Map, Val, ValR, ValX};
use jaq_std::ValT;

/// As in jq, which also refuses to pad an array up to a larger index.
const INDEX_MAX: usize = 1 << 29;

fn items(value: &Val) -> Result<&[Val], Error> {
    match value {
        Val::Arr(items) => Ok(items),
        _ => Err(Error::typ(value.clone(), "array")),
    }
}

fn bound(slice: &Map, name: &str) -> Result<Option<f64>, Error> {
    match slice.get(&Val::from(name.to_owned())) {
        None | Some(Val::Null) => Ok(None),
        Some(value) => value.as_f64().map(Some).ok_or_else(|| Error::typ(value.clone(), "number")),
    }
}

/// The key in the form that jaq can index with, or the error that jq gives.
pub fn key(container: &Val, key: &Val) -> ValR {
    match (container, key) {
        (Val::Obj(_) | Val::Null, Val::TStr(_)) | (Val::Arr(_), Val::Arr(_)) | (Val::Null, Val::Obj(_)) => {
            Ok(key.clone())
        }
        (Val::Arr(_) | Val::Null, Val::Num(_)) => {
            Ok(key.as_f64().filter(|at| !at.is_nan()).map_or(isize::MAX, |at| at as isize).into())
        }
        (Val::Arr(_) | Val::TStr(_), Val::Obj(slice)) => {
            let whole = |at: Option<f64>| at.map_or(Val::Null, |at| Val::from(at as isize));
            let start = whole(bound(slice, "start")?.map(f64::floor));
            // An end between -1 and 0 rounds up to the end of the whole.
            let end = whole(bound(slice, "end")?.filter(|at| *at >= 0.0 || *at <= -1.0).map(f64::ceil));
            Val::from_map([("start".to_owned().into(), start), ("end".to_owned().into(), end)])
        }
        _ => Err(Error::index(container.clone(), key.clone())),
    }
}

fn span(slice: &Map, length: usize) -> Result<Range<usize>, Error> {
    let place = |at: f64| (if at < 0.0 { at + length as f64 } else { at }).clamp(0.0, length as f64);
    let start = bound(slice, "start")?.map_or(0, |at| place(at) as usize);
    Ok(start..bound(slice, "end")?.map_or(length, |at| place(at).ceil() as usize).max(start))
}

/// `None` if it lies before the start.
fn position(index: &Val, length: usize) -> Option<usize> {
    let at = index.as_f64()? as isize;
    if at < 0 { length.checked_add_signed(at) } else { Some(at as usize) }
}

fn get(value: &Val, path: &[Val]) -> ValR {
    path.iter().try_fold(value.clone(), |container, step| {
        let step = key(&container, step)?;
        container.index(&step)
    })
}

fn set(container: &mut Val, path: &[Val], new: Val) -> Result<(), Error> {
    let Some((step, rest)) = path.split_first() else {
        *container = new;
        return Ok(());
    };
    if *container == Val::Null {
        *container = if step.is_utf8_str() { Val::obj(Map::default()) } else { Val::Arr(Rc::default()) };
    }
    match (container, step) {
        (Val::Obj(members), Val::TStr(_)) => {
            set(Rc::make_mut(members).entry(step.clone()).or_default(), rest, new)
        }
        (Val::Arr(all), Val::Num(_)) => {
            let at = position(step, all.len()).filter(|at| *at < INDEX_MAX);
            let at = at.ok_or_else(|| Error::str(format_args!("index {step} is out of bounds")))?;
            let all = Rc::make_mut(all);
            all.resize(all.len().max(at + 1), Val::Null);
            set(&mut all[at], rest, new)
        }
        (Val::Arr(all), Val::Obj(slice)) => {
            let span = span(slice, all.len())?;
            let mut part: Val = all[span.clone()].iter().cloned().collect();
            set(&mut part, rest, new)?;
            Rc::make_mut(all).splice(span, items(&part)?.iter().cloned());
            Ok(())
        }
        (container, _) => Err(Error::str(format_args!("cannot assign to {step} of {container}"))),
    }
}

/// Each path gets the first result of `change`, or is deleted at the end if there is none.
pub fn update<'a>(mut value: Val, paths: &Val, change: impl Fn(Val) -> Option<ValX<'a>>) -> ValX<'a> {
    let mut deleted = Vec::new();
    for path in items(paths)? {
        let path = items(path)?;
        match change(get(&value, path)?) {
            Some(new) => set(&mut value, path, new?)?,
            None => deleted.push(path),
        }
    }
    remove(&mut value, &deleted)?;
    Ok(value)
}

pub fn delete(mut value: Val, paths: &Val) -> ValR {
    remove(&mut value, &items(paths)?.iter().map(items).collect::<Result<Vec<_>, _>>()?)?;
    Ok(value)
}

/// All paths refer to the value as it is before any of them is removed.
fn remove(value: &mut Val, paths: &[&[Val]]) -> Result<(), Error> {
    let (mut gone, mut deeper) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    for path in paths {
        match path {
            [] => {
                *value = Val::Null;
                return Ok(());
            }
            [step] => {
                gone.insert(step.clone());
            }
            [step, rest @ ..] => deeper.entry(step.clone()).or_default().push(rest),
        }
    }
    for (step, rest) in deeper.into_iter().filter(|(step, _)| !gone.contains(step)) {
        let step = [step];
        let mut inner = get(value, &step)?;
        if inner != Val::Null {
            remove(&mut inner, &rest)?;
            set(value, &step, inner)?;
        }
    }
    gone.iter().try_for_each(|step| key(value, step).map(drop))?;
    match value {
        _ if gone.is_empty() => {}
        Val::Null => {}
        Val::Obj(members) => Rc::make_mut(members).retain(|name, _| !gone.contains(name)),
        Val::Arr(all) => {
            let mut positions = BTreeSet::new();
            for step in &gone {
                match step {
                    Val::Obj(slice) => positions.extend(span(slice, all.len())?),
                    _ => positions.extend(position(step, all.len())),
                }
            }
            let kept = all.iter().enumerate().filter(|(at, _)| !positions.contains(at));
            *value = kept.map(|(_, item)| item.clone()).collect();
        }
        _ => return Err(Error::str(format_args!("cannot delete a part of {value}"))),
    }
    Ok(())
}
