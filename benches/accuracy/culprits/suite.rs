use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use planted::{Version, VersionReq};

fn all(c: &mut Criterion) {
    let endings = ["", "-alpha.1", "-nightly.20240131.release+build.5", "-rc.2.12"];
    let text = |n: usize| format!("{}.{}.{}{}", n % 3, n * 7 % 23, n * 13 % 101, endings[n % 4]);
    let texts = Vec::from_iter((0..200).map(text));
    let versions = Vec::from_iter(texts.iter().map(|it| Version::parse(it).unwrap()));
    let ranges = ["^1.2", ">=0.4.1, <2", "~2.7.3", "=1.7.13-alpha.1", "2.*", ">1.0.0-rc.1, <=2.9"];
    let requirements = ranges.map(|it| VersionReq::parse(it).unwrap());
    let candidates = Vec::from_iter(versions.iter().map(|it| it.pre.clone()));

    c.bench_function("parse", |b| {
        b.iter(|| texts.iter().filter(|it| black_box(Version::parse(it)).is_ok()).count())
    });
    c.bench_function("requirement", |b| b.iter(|| black_box(ranges).map(VersionReq::parse)));
    c.bench_function("matches", |b| {
        let matching = |it: &VersionReq| versions.iter().filter(|v| it.matches(v)).count();
        b.iter(|| black_box(&requirements).iter().map(matching).sum::<usize>())
    });
    c.bench_function("display", |b| {
        b.iter(|| versions.iter().map(|it| black_box(format!("{it:9}")).len()).sum::<usize>())
    });
    c.bench_function("sort", |b| {
        b.iter(|| {
            let mut order = Vec::from_iter(&candidates);
            order.sort();
            order
        })
    });
    c.bench_function("clone", |b| b.iter(|| black_box(&versions).clone()));
    c.bench_function("hash", |b| {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        b.iter(|| hasher.hash_one(black_box(&versions)))
    });
}

criterion_group!(benches, all);
criterion_main!(benches);
