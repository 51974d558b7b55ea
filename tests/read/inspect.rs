use pairlaw::job::{Input, InspectJob};

#[test]
fn inspect_gives_the_tracks_the_times_and_the_bounds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows = "a,0.5,1,1,2\na,0.5,2,3,-4\na,1,1,5,6\na,1,3,0,0\na,2,2,1,1\nb,0.25,1,7,1\nb,0.25,2,1,2\n";
    std::fs::write(&file, format!("run,t,id,x,y\n{rows}")).unwrap();
    let job = InspectJob { inputs: vec![Input::Path(file.path().into())], ..InspectJob::default() };
    let extent = job.run(&()).unwrap().extent.unwrap();
    assert_eq!(extent.to_string(), "tracks      5\ntimes       0.25 to 2\nbounds      0 to 7, -4 to 6\n");
}
